import {
  arrayOf,
  f16,
  f32,
  type Infer,
  type NearestOptions,
  type Ranked,
  Records,
  struct,
  u32,
  VirtualMultiArray,
} from 'virtual-multi-array';
import { typeOf } from './expect';

const Document = struct({ tenant: u32, vector: arrayOf(f16, 2) });
const documents = new VirtualMultiArray(Document, 1);
const options: NearestOptions<Infer<typeof Document>> = { field: 'vector', where: { tenant: 1 } };

export async function results(): Promise<void> {
  typeOf(await documents.nearest(Int8Array.of(1, 2), options)).is<Ranked<number>[]>();
  typeOf(await documents.nearestMany(new Float32Array(4), options)).is<Ranked<number>[][]>();
  await documents.nearestMany([documents.get(0).vector], options);
  await documents.nearestMany([[1, 2]], options);
  await documents.nearestMany(new Records(arrayOf(f32, 2), 3), options);
}

export async function mistakes(): Promise<void> {
  // @ts-expect-error: no such field
  await documents.nearest([1, 2], { where: { owner: 1 } });
  // @ts-expect-error: one query is not a list of them
  await documents.nearestMany([1, 2]);
  // @ts-expect-error: queries are f32
  await documents.nearestMany(new Float64Array(2));
}

export async function pagesAndQuantiles(): Promise<void> {
  const page = await documents.select({ where: { tenant: 1 }, orderBy: 'tenant', offset: 5 });
  typeOf(page).is<{ indices: number[]; records: Records<Infer<typeof Document>> }>();
  await new VirtualMultiArray(u32, 1).select({ orderBy: true, descending: true, limit: 1 });
  typeOf(await documents.quantiles([0.5] as const, { field: 'tenant' })).is<number[]>();
  // @ts-expect-error: no such field
  await documents.select({ orderBy: 'owner' });
  // @ts-expect-error: no such field
  await documents.quantiles([0.5], { field: 'owner' });
  // @ts-expect-error: fractions come as a list
  await documents.quantiles(0.5);
}

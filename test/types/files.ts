import type { RecordBatch, Table } from 'apache-arrow';
import {
  type Codec,
  describeCodec,
  enumOf,
  f32,
  type Infer,
  loadNpy,
  loadSafetensors,
  nullable,
  type Path,
  type Ranked,
  struct,
  utf8,
  VirtualMultiArray,
  VirtualTable,
} from 'virtual-multi-array';
import { fromArrow } from 'virtual-multi-array/arrow';
import { loadParquet, saveParquet } from 'virtual-multi-array/parquet';
import { typeOf } from './expect';

const Sale = struct({
  kind: enumOf(['view', 'buy']),
  price: nullable(f32),
  town: nullable(utf8(8)),
});
type Sale = Infer<typeof Sale>;
const sales = new VirtualMultiArray(Sale, 1);

typeOf<Sale>().is<{ kind: 'view' | 'buy'; price: number | null; town: string | null }>();
typeOf<Path<Sale>>().is<'kind' | 'price' | 'town'>();
typeOf(nullable(enumOf(['a']))).is<Codec<'a' | null>>();
typeOf(describeCodec(Sale)).is<string>();

export async function queries(): Promise<void> {
  typeOf(await sales.sum({ field: 'price' })).is<number>();
  typeOf(await sales.min({ field: 'price' })).is<Ranked<number>>();
  typeOf(await sales.topK(1, { field: 'price' })).is<Ranked<number>[]>();
  await sales.count({ price: { gt: 1, ne: null }, town: { in: ['Ulm', null] }, kind: 'buy' });
  // @ts-expect-error Null is no bound.
  await sales.count({ price: { lt: null } });
  // @ts-expect-error It is not in the list.
  await sales.count({ kind: 'click' });
  // @ts-expect-error Text has no order.
  await sales.count({ town: { lt: 'U' } });
}

export async function files(table: Table, batches: AsyncIterable<RecordBatch>): Promise<void> {
  const options = { codec: Sale, cast: true, defaults: { price: null } };
  typeOf(await loadParquet('a', options)).is<VirtualMultiArray<Sale>>();
  typeOf(await loadNpy('a', { ...options, name: 'x' })).is<VirtualMultiArray<Sale>>();
  typeOf(await loadSafetensors('a', { name: 'x' })).is<VirtualMultiArray<unknown>>();
  typeOf(await fromArrow(batches, { codec: Sale })).is<VirtualMultiArray<Sale>>();
  await fromArrow(table, { times: 'keep', dictionaries: 'enum' });
  await saveParquet(sales, 'a', { compression: 'zstd', count: 1 });
  // @ts-expect-error Batches need a codec.
  await fromArrow(batches);
  // @ts-expect-error The codec alone decides the type.
  await loadParquet('a', { codec: Sale, defaults: { kind: 'click' } });
  // @ts-expect-error There is no such method.
  await saveParquet(sales, 'a', { compression: 'rar' });
}

export async function into(batches: AsyncIterable<RecordBatch>): Promise<void> {
  const byKind = new VirtualTable(Sale, { key: 'kind' });
  typeOf(await loadNpy('a', { into: sales, cast: true })).is<VirtualMultiArray<Sale>>();
  typeOf(await loadSafetensors('a', { into: sales, name: 'x' })).is<VirtualMultiArray<Sale>>();
  typeOf(await loadParquet('a', { into: byKind })).is<VirtualTable<Sale, 'kind'>>();
  typeOf(await fromArrow(batches, { into: byKind, defaults: { price: 1 } })).is<typeof byKind>();
  typeOf(await sales.appendAsync(sales)).is<number>();
  // @ts-expect-error The defaults are those of its codec.
  await loadNpy('a', { into: sales, defaults: { kind: 'click' } });
  // @ts-expect-error It has its own.
  await loadNpy('a', { into: sales, pageSize: 4 });
}

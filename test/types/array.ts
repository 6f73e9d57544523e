import {
  arrayOf,
  bool,
  cellOffsets,
  f32,
  i64,
  type Infer,
  loadNpy,
  type Ranked,
  Records,
  struct,
  u32,
  utf8,
  VirtualMultiArray,
} from 'virtual-multi-array';
import { typeOf } from './expect';

const User = struct({
  id: i64,
  name: utf8(8),
  active: bool,
  pos: struct({ x: f32 }),
  scores: arrayOf(f32, 4),
});
type User = Infer<typeof User>;

const users = new VirtualMultiArray(User, 1);
const words = VirtualMultiArray.from(u32, [1, 2]);

export async function results(): Promise<void> {
  typeOf(users.get(0)).is<User>();
  typeOf([users.at(-1), users.read(0, 1).at(-1)]).is<(User | undefined)[]>();
  typeOf(users.read(0, 1).toArray()).is<User[]>();
  typeOf(VirtualMultiArray.from(u32, new Set([1]))).is<VirtualMultiArray<number>>();
  const vectors = VirtualMultiArray.from(arrayOf(f32, 4), new Float32Array(8));
  typeOf(vectors.get(0)).is<User['scores']>();
  const matrix = arrayOf(arrayOf(f32, 2), 2);
  typeOf(VirtualMultiArray.from(matrix, new Float32Array(8)).get(0)).is<Infer<typeof matrix>>();
  // @ts-expect-error The values must be of the codec's type.
  VirtualMultiArray.from(u32, new Set(['1']));
  typeOf(users.field('pos.x').get(0)).is<number>();
  typeOf(await users.getManyAsync([0])).is<Records<User>>();
  typeOf(users.mappedReadWrite(0, 1, (view) => view.length)).is<number>();
  typeOf(await users.mappedReadWriteAsync(0, 1, async () => 'done')).is<string>();
  typeOf(await users.sum({ field: 'id' })).is<bigint>();
  typeOf(await users.sum({ field: 'pos.x', where: { active: true } })).is<number>();
  typeOf(await words.sum()).is<number>();
  typeOf(await words.sum({ bigint: true })).is<bigint>();
  typeOf([await words.max()]).is<(Ranked<number> | undefined)[]>();
  typeOf(await users.topK(3, { field: 'id' })).is<Ranked<bigint>[]>();
  typeOf(await users.filter({})).is<VirtualMultiArray<User>>();
  typeOf(await cellOffsets(users, { by: 'id', cells: 4 })).is<VirtualMultiArray<number>>();
  typeOf(await loadNpy('a.npy', { codec: User })).is<VirtualMultiArray<User>>();
  typeOf(VirtualMultiArray.attach(User, users.share())).is<VirtualMultiArray<User>>();

  await users.find({
    'pos.x': { gt: 0 },
    name: { in: ['a'] },
    $or: [{ id: 1n }, { pos: { x: 1 } }],
  });
  await words.count({ $or: [1, { gte: 5, lt: 9 }] });
  await users.count({ $and: [{ name: { nin: ['a'] } }], $not: { active: true } });
  await users.count();
  // @ts-expect-error -- A condition under $not is checked like any other.
  await users.count({ $not: { name: { nin: [1] } } });
  await words.transform('x = n;', {
    inputs: { users },
    tables: { records: new Records(User, 1) },
    params: { n: { type: i64, value: 1n } },
  });
  await (await loadNpy('a.npy')).count({ anything: { gt: 1 } });
}

export async function mistakes(): Promise<void> {
  // @ts-expect-error: no such field
  await users.count({ 'pos.y': 1 });
  // @ts-expect-error: no such operator
  await words.count({ above: 1 });
  // @ts-expect-error: text has no order
  await users.count({ name: { lt: 'b' } });
  // @ts-expect-error: the field holds bigints
  await users.count({ id: 'one' });
  // @ts-expect-error: an array can't be compared
  await users.count({ scores: 1 });
  // @ts-expect-error: no such field
  await users.sort({ by: 'age' });
  // @ts-expect-error: the visitor must not be async
  users.mappedReadWrite(0, 1, async () => {});
  // @ts-expect-error: another element's handle
  VirtualMultiArray.attach(u32, users.share());
  // @ts-expect-error: a handle is opaque
  VirtualMultiArray.attach(u32, { id: 1 });
  // @ts-expect-error: a misspelt option
  new VirtualMultiArray(u32, 1, { pagesize: 1 });
}

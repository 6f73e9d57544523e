import {
  arrayOf,
  f32,
  type Found,
  type Infer,
  type Keyed,
  type Records,
  saveNpy,
  struct,
  u32,
  u64,
  utf8,
  VirtualMultiArray,
  VirtualTable,
} from 'virtual-multi-array';
import { typeOf } from './expect';

const User = struct({
  id: u64,
  views: u32,
  home: struct({ town: utf8(12) }),
  taste: arrayOf(f32, 4),
});
type User = Infer<typeof User>;

export async function tables(user: User): Promise<void> {
  const users = new VirtualTable(User, { key: 'id', shared: true });
  typeOf(users).is<VirtualTable<User, 'id'>>();
  typeOf(users.key).is<'id'>();
  typeOf([users.get(1n)]).is<(User | undefined)[]>();
  typeOf(users.getMany(BigUint64Array.of(1n))).is<Found<User>>();
  typeOf(await users.deleteManyAsync([1n])).is<number>();
  typeOf([await users.updateAsync(1n, (old) => old ?? user)]).is<(User | undefined)[]>();
  typeOf(await users.sum({ field: 'views' })).is<number>();
  typeOf([await users.max({ field: 'views' })]).is<(Keyed<bigint, number> | undefined)[]>();
  typeOf(await users.nearest([1, 2, 3, 4], { field: 'taste' })).is<Keyed<bigint, number>[]>();
  typeOf(VirtualTable.attach(User, users.share())).is<VirtualTable<User, 'id'>>();
  const groups = await users.groupBy('home.town', { n: 'count' }, { orderBy: 'n' });
  typeOf(groups.get(0)).is<{ 'home.town': string; n: number }>();
  for await (const rows of users.chunks()) typeOf(rows).is<Records<User>>();
  await users.setManyAsync(new VirtualMultiArray(User, 1));
  await saveNpy(users, 'users.npy');

  const byTown = new VirtualTable(User, { key: 'home.town' });
  typeOf(await byTown.topK(3, { field: 'id' })).is<Keyed<string, bigint>[]>();

  // @ts-expect-error: The key must be a field.
  new VirtualTable(User, { key: 'name' });
  // @ts-expect-error: A key has its field's type.
  users.get('1');
  // @ts-expect-error: A row is written whole.
  users.set({ id: 1n });
  // @ts-expect-error: Rows have no order.
  await users.sum({ field: 'views', start: 1 });
  // @ts-expect-error: A table's handle is not an array's.
  VirtualMultiArray.attach(User, users.share());
}

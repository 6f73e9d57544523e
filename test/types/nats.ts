import type { NatsConnection } from '@nats-io/transport-node';
import {
  type Infer,
  type Records,
  struct,
  u32,
  u64,
  utf8,
  VirtualTable,
} from 'virtual-multi-array';
import {
  connectTable,
  type Holder,
  type RemoteErrorCode,
  type RemoteTable,
  serveTable,
  type Shape,
} from 'virtual-multi-array/nats';
import { typeOf } from './expect';

const User = struct({ id: u64, views: u32, town: utf8(8) });
type User = Infer<typeof User>;
const shape: Shape<User, 'id'> = { name: 'users', codec: User, key: 'id' };

export const local: RemoteTable<User, 'id'> = new VirtualTable(User, { key: 'id' });
export const codes: RemoteErrorCode[] = ['ERR_VMA_UNAVAILABLE', 'ERR_VMA_CLOSED'];

export async function remote(connection: NatsConnection): Promise<void> {
  await using holder = await serveTable(connection, {
    ...shape,
    capacity: 10,
    shard: 1,
    shards: 2,
  });
  typeOf(holder).is<Holder>();
  const users = await connectTable(connection, {
    name: 'users',
    codec: User,
    key: 'id',
    timeout: 1,
  });
  typeOf(users).is<RemoteTable<User, 'id'>>();
  typeOf(users.getAsync(1n)).is<Promise<User | undefined>>();
  typeOf(await users.groupBy('town', { n: 'count' })).is<Records<{ town: string; n: number }>>();
  // @ts-expect-error The key is a bigint.
  await users.getAsync(1);
  // @ts-expect-error It has no sync calls.
  users.get(1n);
  // @ts-expect-error There is no such field.
  await connectTable(connection, { ...shape, key: 'name' });
  // @ts-expect-error A holder needs a capacity.
  await serveTable(connection, shape);
  // @ts-expect-error Its table is its own.
  await serveTable(connection, { ...shape, capacity: 10, shared: true });
}

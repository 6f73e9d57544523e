// The entry `virtual-multi-array/nats`: one table over several processes and machines.
import '../bundle-check';
import '../dispose-symbols';
import type { NatsConnection } from '@nats-io/nats-core';
import type { Path } from '../codec/path';
import { connect, type ConnectOptions, type RemoteTable } from './client/remote-table';
import { type Holder, startHolder } from './holder/holder';
import type { ServeOptions } from './holder/options';

export type { RemoteErrorCode } from './errors';
export type { Shape } from './schema';
export type { ConnectOptions, Holder, RemoteTable, ServeOptions };

/**
 * Holds shard `shard` of `shards` in this process's cards. Several processes may hold the same one.
 * It resolves when the holder has caught up with the log, and answers.
 *
 * @example
 * const shape = { name: 'users', codec: User, key: 'id' } as const;
 * await using holder = await serveTable(connection, { ...shape, capacity: 1e8, shard: 0, shards: 4 });
 */
export function serveTable<T, K extends Path<T>>(
  connection: NatsConnection,
  options: ServeOptions<T, K>,
): Promise<Holder> {
  return startHolder(connection, options as ServeOptions<unknown, unknown>);
}

/**
 * Connects to a table that holders serve. It needs no GPU, and loads no addon. It refuses a codec or
 * a key that differs from the holders'.
 *
 * @example
 * const users = await connectTable(connection, { name: 'users', codec: User, key: 'id' });
 * await users.setAsync({ id: 7n, views: 1 });
 */
export function connectTable<T, K extends Path<T>>(
  connection: NatsConnection,
  options: ConnectOptions<T, K>,
): Promise<RemoteTable<T, K>> {
  return connect(connection, options as ConnectOptions<unknown, unknown>) as Promise<
    RemoteTable<T, K>
  >;
}

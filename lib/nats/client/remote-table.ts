// What `connectTable` gives: a line for each call.
import { inspect } from 'node:util';
import type { NatsConnection } from '@nats-io/nats-core';
import { isArray } from '../../array/core';
import { checkInteger, checkOptions } from '../../checks';
import type { Path } from '../../codec/path';
import { codedError, writeInsideUpdate } from '../../errors';
import type { VirtualMultiArray } from '../../virtual-multi-array';
import type { VirtualTable } from '../../virtual-table';
import { checkSame, DEFAULT_TIMEOUT, type Log, Logs } from '../logs';
import { checkShape, schemaOf, type Shape } from '../schema';
import { Link } from './link';
import { count, extreme, nearest, nearestMany, sum, topK } from './queries/aggregates';
import type { Shards } from './queries/ask-all';
import { checkChunks, streamChunks } from './queries/chunks';
import { groupBy } from './queries/group-by';
import { select } from './queries/select';
import { Rows } from './rows';
import { ShardQueue } from './shard-queue';
import { upload } from './upload';

/** The table's own signatures, so that a service's code moves over unchanged. */
export type RemoteTable<T, K extends Path<T>> = Pick<VirtualTable<T, K>, RemoteMember>;

type RemoteMember =
  | 'codec'
  | 'key'
  | 'getAsync'
  | 'hasAsync'
  | 'setAsync'
  | 'deleteAsync'
  | 'getManyAsync'
  | 'setManyAsync'
  | 'deleteManyAsync'
  | 'updateAsync'
  | 'addMany'
  | 'deleteWhere'
  | 'chunks'
  | 'closeAsync'
  | 'count'
  | 'sum'
  | 'min'
  | 'max'
  | 'topK'
  | 'nearest'
  | 'nearestMany'
  | 'groupBy'
  | 'select';

export interface ConnectOptions<T, K> extends Shape<T, K> {
  /** How long a shard or its log may take over one message, in milliseconds. Default: 15,000. */
  timeout?: number;
}

/** `setTimeout` takes no more. */
const MAX_TIMEOUT = 2 ** 31 - 1;

export async function connect(
  connection: NatsConnection,
  given: ConnectOptions<unknown, unknown>,
): Promise<Record<RemoteMember, unknown>> {
  const options = checkOptions('options', given, ['name', 'codec', 'key', 'timeout']);
  const shape = checkShape(connection, options);
  const timeout = checkInteger('timeout', options.timeout ?? DEFAULT_TIMEOUT, 1, MAX_TIMEOUT);
  const logs = await Logs.open(connection, shape);
  const found = await logs.persist(timeout, () => readAll(logs));

  const { shards } = found[0].description;
  for (const { description } of found) checkSame(shape.name, 'shards', description.shards, shards);
  const schema = schemaOf(shape, shards);
  const queues = Array.from({ length: shards }, (_, shard) => {
    // From the start, a client sees every write that resolved before it connected.
    const seen = found.find((log) => log.shard === shard)?.last ?? 0;
    return new ShardQueue(new Link(logs, schema, shard, timeout, seen));
  });
  return remoteTable({ schema, queues });
}

async function readAll(logs: Logs): Promise<Log[]> {
  const shards = await logs.list();
  if (shards.length === 0) throw new Error('no holder has ever served it');
  return Promise.all(shards.map((shard) => logs.read(shard)));
}

function remoteTable(shards: Shards): Record<RemoteMember, unknown> {
  const { schema, queues } = shards;
  const rows = new Rows(schema, queues);
  let closing: Promise<unknown> | undefined;

  function checkOpen(): void {
    if (closing) throw codedError('ERR_VMA_CLOSED', 'The table is closed');
  }

  /** As on a local table, a bad argument rejects. */
  function call<A, B, C>(run: (a: A, b: B, c: C) => Promise<unknown>): typeof run {
    return (a, b, c) => {
      try {
        checkOpen();
        return run(a, b, c);
      } catch (error) {
        return Promise.reject(error);
      }
    };
  }

  function write<A, B, C>(run: (a: A, b: B, c: C) => Promise<unknown>): typeof run {
    return call((a, b, c) => {
      if (rows.isInsideUpdate) throw writeInsideUpdate();
      return run(a, b, c);
    });
  }

  return Object.freeze({
    codec: schema.codec,
    key: schema.key,
    getAsync: call(rows.get.bind(rows)),
    hasAsync: call(rows.has.bind(rows)),
    setAsync: write(rows.set.bind(rows)),
    deleteAsync: write(rows.delete.bind(rows)),
    updateAsync: write(rows.update.bind(rows)),
    getManyAsync: call(rows.getMany.bind(rows)),
    setManyAsync: write((source) =>
      isArray(source)
        ? upload(schema, queues, source as VirtualMultiArray<unknown>)
        : rows.setMany(source),
    ),
    deleteManyAsync: write(rows.deleteMany.bind(rows)),
    addMany: write(rows.addMany.bind(rows)),
    deleteWhere: write(rows.deleteWhere.bind(rows)),
    count: call(count.bind(undefined, shards)),
    sum: call(sum.bind(undefined, shards)),
    min: call(extreme.bind(undefined, shards, 'min')),
    max: call(extreme.bind(undefined, shards, 'max')),
    topK: call(topK.bind(undefined, shards)),
    nearest: call(nearest.bind(undefined, shards)),
    nearestMany: call(nearestMany.bind(undefined, shards)),
    groupBy: call(groupBy.bind(undefined, shards)),
    select: call(select.bind(undefined, shards)),
    chunks(options?: object) {
      checkOpen();
      return streamChunks(schema, queues, checkChunks(options), checkOpen);
    },
    async closeAsync() {
      closing ??= Promise.all(
        queues.map((queue) => queue.exclusively(async (writer) => writer.close())),
      );
      await closing;
    },
    [inspect.custom]: (_depth: number, options: object) =>
      `RemoteTable ${inspect({ name: schema.name, key: schema.key, shards: schema.shards }, options)}`,
  });
}

// The options of `serveTable`.
import type { NatsConnection } from '@nats-io/nats-core';
import { checkInteger, checkOptions } from '../../checks';
import { absolutePath, checkPath } from '../../io/paths';
import type { TableOptions } from '../../table/options';
import { checkShape, MAX_SHARDS, schemaOf, type Shape } from '../schema';
import { Folder } from './folder';
import type { ResponderSettings } from './responder';

export interface ServeOptions<T, K> extends Shape<T, K>, Omit<TableOptions<K>, 'shared'> {
  /** The most rows of one shard, reserved at the start, and the same on all holders. */
  capacity: number;
  /** From 0. Default: 0. */
  shard?: number;
  /** Default: 1. */
  shards?: number;
  /** JetStream's copies of the log. Default: 1. */
  logReplicas?: number;
  /** A folder that all holders of the shard share. Without it the log is never trimmed. */
  snapshots?: string;
}

export interface HolderSettings extends ResponderSettings {
  readonly logReplicas: number | undefined;
  readonly folder: Folder | undefined;
  readonly tableOptions: TableOptions<string>;
}

const KEYS = [
  ...(['name', 'codec', 'key', 'capacity', 'shard', 'shards', 'logReplicas', 'snapshots'] as const),
  ...(['cards', 'memMult', 'lowLatency', 'maxPendingCalls'] as const),
];
/** JetStream's limit. */
const MAX_REPLICAS = 5;

export function checkServeOptions(
  connection: NatsConnection,
  given: ServeOptions<unknown, unknown>,
): HolderSettings {
  const options = checkOptions('options', given, KEYS);
  const {
    cards,
    memMult,
    lowLatency,
    logReplicas,
    snapshots,
    maxPendingCalls = Infinity,
  } = options;
  const shards = checkInteger('shards', options.shards ?? 1, 1, MAX_SHARDS);
  const schema = schemaOf(checkShape(connection, options), shards);
  const shard = checkInteger('shard', options.shard ?? 0, 0, shards - 1);
  const capacity = checkInteger('capacity', options.capacity, 1, Number.MAX_SAFE_INTEGER);
  if (logReplicas !== undefined) checkInteger('logReplicas', logReplicas, 1, MAX_REPLICAS);
  if (maxPendingCalls !== Infinity) checkInteger('maxPendingCalls', maxPendingCalls, 1, Infinity);
  const parent = snapshots === undefined ? undefined : absolutePath(checkPath(snapshots));
  return {
    schema,
    shard,
    capacity,
    logReplicas,
    // It limits clients' requests. The table has no limit, since the log's writes can't be refused.
    maxPendingCalls,
    folder: parent === undefined ? undefined : new Folder(parent, schema.name, shard),
    tableOptions: { key: schema.key, capacity, cards, memMult, lowLatency },
  };
}

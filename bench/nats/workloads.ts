// What is measured: each kind of call on a remote table, and bare NATS with the same payloads.
import { jetstream } from '@nats-io/jetstream';
import type { NatsConnection } from '@nats-io/nats-core';
import { Records } from 'virtual-multi-array';
import { connectTable, type RemoteTable } from 'virtual-multi-array/nats';
import { expectBytes } from '../data/pattern';
import { fillRandom, randomIndices } from '../data/random';
import { bareLog, bareSubject, noticeSubject, Row, shapeOf } from './shape';

export interface Workload {
  title: string;
  /** How many calls are in flight. */
  callers: number;
  rowsPerCall: number;
  /** The least share of the bare rate. */
  target: number;
  ours(call: number, caller: number): Promise<unknown>;
  bare(call: number): Promise<unknown>;
  /** For a write: the bare publish, until another process has read it and said so, as a holder must. */
  relayed?(call: number): Promise<unknown>;
  /** Throws unless the calls so far gave or left the right bytes. */
  verify(): Promise<void> | void;
}

interface Setup {
  connection: NatsConnection;
  shards: number;
  clients: RemoteTable<Row, 'id'>[];
  /** For each shard, what to call as its process reads the next messages of its bare stream. */
  notices: (() => void)[][];
  /** What the table holds. */
  rows: Records<Row>;
}

export const BATCH = 4096;
/** Calls go round so many different batches. */
const BATCHES = 64;
export const MIN_ROWS = BATCH * BATCHES;
const CALLERS = 8;
const TIMEOUT = { timeout: 60_000 };

/** Fills the table, and gives the workloads one by one, since some change its rows. */
export async function* workloads(
  connection: NatsConnection,
  shards: number,
  length: number,
): AsyncGenerator<Workload> {
  const notices = Array.from({ length: shards }, (_, shard) => {
    const waiting: (() => void)[] = [];
    connection.subscribe(noticeSubject(shards, shard), { callback: () => waiting.shift()?.() });
    return waiting;
  });
  const connecting = Array.from({ length: CALLERS }, () =>
    connectTable(connection, { ...shapeOf(shards), ...TIMEOUT }),
  );
  const setup = {
    connection,
    shards,
    clients: await Promise.all(connecting),
    notices,
    rows: new Records(Row, length),
  };
  fillRandom(setup.rows.bytes);
  await setup.clients[0].setManyAsync(setup.rows);

  yield getMany(setup, 1);
  yield getMany(setup, CALLERS);
  yield getMany(setup, CALLERS, true);
  yield getEach(setup);
  yield setMany(setup, 1, 1);
  yield setMany(setup, CALLERS, 1);
  yield setMany(setup, CALLERS, CALLERS);
}

function getMany(
  { connection, shards, clients: [table], rows }: Setup,
  callers: number,
  usesInto = false,
): Workload {
  const batches = Array.from({ length: BATCHES }, () => {
    const indices = randomIndices(BATCH, rows.length);
    return { indices, keys: keysAt(rows, indices) };
  });
  /** One for each batch, or with `into`, the last of each caller. */
  const answers = new Map<number, { batch: number; records: Records<Row> }>();
  const targets = Array.from({ length: usesInto ? callers : 0 }, () => new Records(Row, BATCH));
  return {
    title: `getManyAsync of 4,096, ${callers} in flight${usesInto ? ', with into' : ''}`,
    callers,
    rowsPerCall: BATCH,
    target: 0.75,
    async ours(call, caller) {
      const batch = call % BATCHES;
      const { records } = await table.getManyAsync(batches[batch].keys, targets.at(caller));
      if (usesInto) answers.set(caller, { batch, records });
      else if (call % 7 === 0) answers.set(batch, { batch, records });
    },
    bare: (call) =>
      toEachShard(new Uint8Array(batches[call % BATCHES].keys.buffer), shards, (shard, part) =>
        connection.request(bareSubject(shards, shard), part, TIMEOUT),
      ),
    verify() {
      for (const { batch, records } of answers.values()) {
        batches[batch].indices.forEach((index, i) =>
          expectBytes(bytesAt(records, i), bytesAt(rows, index)),
        );
      }
    },
  };
}

function getEach({ connection, shards, clients: [table], rows }: Setup): Workload {
  const indices = randomIndices(MIN_ROWS, rows.length);
  const keys = keysAt(rows, indices);
  const keyBytes = new Uint8Array(keys.buffer);
  const answers = new Map<number, Row | undefined>();
  return {
    title: 'getAsync, 1,000 in flight',
    callers: 1000,
    rowsPerCall: 1,
    target: 10,
    async ours(call) {
      const row = await table.getAsync(keys[call % MIN_ROWS]);
      if (call % 101 === 0) answers.set(call % MIN_ROWS, row);
    },
    bare(call) {
      const start = (call % MIN_ROWS) * keys.BYTES_PER_ELEMENT;
      const key = keyBytes.subarray(start, start + keys.BYTES_PER_ELEMENT);
      return connection.request(bareSubject(shards, call % shards), key, TIMEOUT);
    },
    verify() {
      for (const [n, row] of answers)
        expectBytes(Records.from(Row, [row as Row]).bytes, bytesAt(rows, indices[n]));
    },
  };
}

function setMany(
  { connection, shards, clients, notices, rows }: Setup,
  callers: number,
  clientCount: number,
): Workload {
  const stream = jetstream(connection);
  const batches = Array.from({ length: BATCHES }, (_, n) => {
    const keys = keysAt(
      rows,
      Uint32Array.from({ length: BATCH }, (_key, i) => n * BATCH + i),
    );
    const batch = new Records(Row, BATCH);
    fillRandom(batch.bytes);
    const ids = batch.field('id');
    keys.forEach((key, i) => ids.set(i, key));
    return { keys, batch };
  });
  const writers = new Map<number, RemoteTable<Row, 'id'>>();
  return {
    title: `setManyAsync of 4,096, ${callers} in flight${clientCount > 1 ? `, from ${clientCount} clients` : ''}`,
    callers,
    rowsPerCall: BATCH,
    target: 0.7,
    ours(call, caller) {
      const table = clients[caller % clientCount];
      writers.set(call % BATCHES, table);
      return table.setManyAsync(batches[call % BATCHES].batch);
    },
    bare: (call) =>
      toEachShard(batches[call % BATCHES].batch.bytes, shards, (shard, part) =>
        stream.publish(bareLog('unread', shards, shard), part, TIMEOUT),
      ),
    relayed: (call) =>
      toEachShard(batches[call % BATCHES].batch.bytes, shards, (shard, part) =>
        Promise.all([
          stream.publish(bareLog('read', shards, shard), part, TIMEOUT),
          new Promise<void>((resolve) => notices[shard].push(resolve)),
        ]),
      ),
    async verify() {
      for (const [n, table] of writers) {
        expectBytes(
          (await table.getManyAsync(batches[n].keys)).records.bytes,
          batches[n].batch.bytes,
        );
      }
    },
  };
}

/** The bare side is spared hashing and sorting: it cuts the bytes into equal parts. */
function toEachShard(
  bytes: Uint8Array,
  shards: number,
  send: (shard: number, part: Uint8Array) => Promise<unknown>,
): Promise<unknown> {
  const size = bytes.length / shards;
  return Promise.all(
    Array.from({ length: shards }, (_, n) => send(n, bytes.subarray(n * size, (n + 1) * size))),
  );
}

function keysAt(rows: Records<Row>, indices: Uint32Array): BigUint64Array {
  const ids = rows.field('id');
  return BigUint64Array.from(indices, (index) => ids.get(index));
}

function bytesAt(rows: Records<Row>, index: number): Uint8Array {
  return rows.bytes.subarray(index * Row.size, (index + 1) * Row.size);
}

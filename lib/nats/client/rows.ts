// A remote table's calls by key. Each checks and copies its arguments, and takes its place in the
// shards' queues, before it returns.
import { AsyncResource } from 'node:async_hooks';
import { checkChanged, checkFunction, checkOptions } from '../../checks';
import type { Codec } from '../../codec/codec';
import { decoderOf } from '../../codec/decoder';
import { allocateBytes, allocateUnfilled, viewOf } from '../../codec/memory';
import { within } from '../../codec/misfit';
import { checkRecords, Records } from '../../codec/records';
import { packSource } from '../../codec/source';
import { writerOf } from '../../codec/store';
import { codedError, outOfRange } from '../../errors';
import { compileDeletion } from '../../job/conditions/compile';
import type { ScalarField } from '../../job/fields';
import { checkDeltas } from '../../ops/add-many/add-many';
import { chooseKey, encodeKey, type KeyField } from '../../table/key';
import type { Found } from '../../table/transfers';
import { bareKeys, type KeyList, keysOfRows, shardAt, textAt } from '../format/hash';
import { REPLY_HEADER_BYTES } from '../format/requests';
import { counterOf, type Write } from '../format/writes';
import type { Schema } from '../schema';
import { giveBack } from '../spare-memory';
import type { Answer } from './link';
import { mostKeys } from './lookups';
import { gather, type Part, partsOf, scatter } from './parts';
import { encodeWithin } from './queries/pieces';
import type { ShardQueue } from './shard-queue';
import { sumOfParts } from './verdicts';

const NO_ROW: Uint8Array = new Uint8Array();
/** A socket hands over less than this at a time. */
const MIN_UNCOPIED_BYTES = 128 * 1024;
const POOL_BYTES = 16 * 1024;

export class Rows {
  /** Whether an update's `change` is running. */
  isInsideUpdate = false;
  readonly #schema: Schema;
  readonly #queues: readonly ShardQueue[];
  readonly #read: Codec<unknown>['decode'];
  readonly #keyField: KeyField;
  /** The key of the lookup that is being made. */
  readonly #key: { bytes: Uint8Array; view: DataView; list: KeyList };
  /** The keys and rows of single writes are cut from this: a buffer for each is much slower. */
  #pool = { bytes: NO_ROW, view: viewOf(NO_ROW), used: 0 };

  constructor(schema: Schema, queues: readonly ShardQueue[]) {
    this.#schema = schema;
    this.#queues = queues;
    this.#read = decoderOf(schema.codec);
    this.#keyField = chooseKey(schema.codec, schema.key);
    const bytes = allocateBytes(schema.keyCodec.size);
    this.#key = { bytes, view: viewOf(bytes), list: bareKeys(schema, bytes) };
  }

  get(key: unknown): Promise<unknown> {
    const { size } = this.#schema.codec;
    return this.#lookUp(key, ({ rowView, found }, index) =>
      found[index] ? this.#read(rowView, index * size) : undefined,
    );
  }

  has(key: unknown): Promise<boolean> {
    return this.#lookUp(key, ({ found }, index) => found[index] === 1);
  }

  async set(row: unknown): Promise<void> {
    const rows = this.#encode('row', this.#schema.codec, row);
    await this.#queueOf(keysOfRows(this.#schema, rows)).write({ kind: 'set', rows });
  }

  async delete(key: unknown): Promise<boolean> {
    const keys = this.#encode('key', this.#schema.keyCodec, key);
    return (await this.#queueOf(bareKeys(this.#schema, keys)).write({ kind: 'delete', keys })) > 0;
  }

  update(key: unknown, change: (row: unknown) => unknown): Promise<unknown> {
    const schema = this.#schema;
    const keys = this.#encode('key', schema.keyCodec, key);
    checkFunction('change', change);
    const caller = new AsyncResource('VirtualTable.updateAsync');
    const decode = (row: Uint8Array): unknown =>
      row.length > 0 ? this.#read(viewOf(row), 0) : undefined;
    const changeBytes = (old: Uint8Array): Uint8Array => {
      const value = checkChanged(this.#runChange(caller, change, decode(old)));
      if (value === undefined) return NO_ROW;
      const row = this.#encode('row', schema.codec, value);
      if (textAt(keysOfRows(schema, row), 0) === textAt(bareKeys(schema, keys), 0)) return row;
      throw codedError('ERR_VMA_INVALID_ARG', "An update cannot change its row's key");
    };
    return new Promise<Uint8Array>((resolve, reject) => {
      const queue = this.#queueOf(bareKeys(schema, keys));
      queue.update({ kind: 'update', keys, change: changeBytes, resolve, reject });
    }).then(decode);
  }

  async getMany(givenKeys: unknown, givenInto: unknown): Promise<Found<unknown>> {
    const { codec, keyCodec, shards } = this.#schema;
    const { bytes, length } = packSource('keys', keyCodec, givenKeys);
    const into = givenInto === undefined ? undefined : checkInto(givenInto, codec, length);
    const parts = partsOf(bareKeys(this.#schema, bytes), shards, mostKeys(this.#schema));
    const answers = await Promise.all(parts.map((part) => this.#lookUpPart(part, bytes)));
    if (!into && answers.length === 1 && isOwnBuffer(answers[0].rows)) {
      return { found: answers[0].found.slice(), records: new Records(codec, answers[0].rows) };
    }

    const records = into ?? new Records(codec, allocateUnfilled(Uint8Array, length * codec.size));
    const found = allocateBytes(length);
    for (const [n, part] of parts.entries()) {
      scatter(part, answers[n].rows, records.bytes, codec.size);
      scatter(part, answers[n].found, found, 1);
    }
    return { found, records };
  }

  async setMany(source: unknown): Promise<void> {
    const { bytes } = packSource('rows', this.#schema.codec, source);
    await this.#writeAll(setsOf(this.#schema, bytes));
  }

  deleteMany(givenKeys: unknown): Promise<number> {
    const { keyCodec, shards, room } = this.#schema;
    const { bytes } = packSource('keys', keyCodec, givenKeys);
    const parts = partsOf(bareKeys(this.#schema, bytes), shards, Math.floor(room / keyCodec.size));
    return this.#writeAll(
      parts.map((part) => [
        part.shard,
        { kind: 'delete', keys: gather(part, bytes, keyCodec.size) },
      ]),
    );
  }

  async addMany(
    givenKeys: unknown,
    givenDeltas: unknown,
    options: { field?: unknown },
  ): Promise<void> {
    const { keyCodec, shards, room } = this.#schema;
    const field = checkOptions('options', options, ['field']).field as string;
    const counter = counterOf(this.#schema, field);
    const { size } = counter.codec;
    const { bytes, length } = packSource('keys', keyCodec, givenKeys);
    const deltas = deltasOf(counter, givenDeltas, length);
    const mostItems = Math.floor((room - Buffer.byteLength(field)) / (keyCodec.size + size));
    const parts = partsOf(bareKeys(this.#schema, bytes), shards, mostItems);
    await this.#writeAll(
      parts.map((part) => {
        const keys = gather(part, bytes, keyCodec.size);
        return [part.shard, { kind: 'add', keys, field, deltas: gather(part, deltas, size) }];
      }),
    );
  }

  deleteWhere(condition: unknown): Promise<number> {
    compileDeletion(this.#schema.codec, condition);
    const where = encodeWithin(this.#schema.room, 'The condition', condition);
    return this.#writeAll(this.#queues.map((_, shard) => [shard, { kind: 'deleteWhere', where }]));
  }

  #runChange(caller: AsyncResource, change: (row: unknown) => unknown, row: unknown): unknown {
    this.isInsideUpdate = true;
    try {
      return caller.runInAsyncScope(change, undefined, row);
    } finally {
      this.isInsideUpdate = false;
    }
  }

  #lookUp<R>(key: unknown, take: (answer: Answer, index: number) => R): Promise<R> {
    const { bytes, view, list } = this.#key;
    encodeKey(this.#keyField, view, key);
    return new Promise((resolve, reject) => {
      this.#queueOf(list).lookUp(bytes, {
        count: 1,
        resolve: (answer, index) => resolve(take(answer, index)),
        reject,
      });
    });
  }

  #lookUpPart(part: Part, batch: Uint8Array): Promise<{ rows: Uint8Array; found: Uint8Array }> {
    const { codec, keyCodec } = this.#schema;
    return new Promise((resolve, reject) => {
      const keys = gather(part, batch, keyCodec.size);
      this.#queues[part.shard].lookUp(keys, {
        count: part.count,
        resolve({ rows, found }, start) {
          const end = start + part.count;
          resolve({
            rows: rows.subarray(start * codec.size, end * codec.size),
            found: found.subarray(start, end),
          });
        },
        reject,
      });
      giveBack(keys);
    });
  }

  #writeAll(writes: [shard: number, Write][]): Promise<number> {
    return sumOfParts(writes.map(([shard, write]) => this.#queues[shard].write(write)));
  }

  #queueOf(key: KeyList): ShardQueue {
    return this.#queues[shardAt(key, 0, this.#schema.shards)];
  }

  #encode(name: string, codec: Codec<unknown>, value: unknown): Uint8Array {
    if (this.#pool.used + codec.size > this.#pool.bytes.length) {
      const bytes = allocateBytes(Math.max(POOL_BYTES, codec.size));
      this.#pool = { bytes, view: viewOf(bytes), used: 0 };
    }
    const { bytes, view, used } = this.#pool;
    this.#pool.used += codec.size;
    try {
      writerOf(codec)(view, used, value);
    } catch (error) {
      throw within(error, '', name);
    }
    return bytes.subarray(used, used + codec.size);
  }
}

/** The rows as writes that each fit in a message. */
export function setsOf(schema: Schema, bytes: Uint8Array): [shard: number, Write][] {
  const { codec, shards, room } = schema;
  const parts = partsOf(keysOfRows(schema, bytes), shards, Math.floor(room / codec.size));
  return parts.map((part) => [part.shard, { kind: 'set', rows: gather(part, bytes, codec.size) }]);
}

/** Whether a reply came in a buffer to itself, as a long one does, and so needs no copy to be aligned. */
function isOwnBuffer({ byteOffset, length }: Uint8Array): boolean {
  return byteOffset === REPLY_HEADER_BYTES && length >= MIN_UNCOPIED_BYTES;
}

function checkInto(into: unknown, codec: Codec<unknown>, length: number): Records<unknown> {
  const records = checkRecords('into', into, codec);
  if (records.length < length)
    throw outOfRange('into.length', `at least ${length}`, records.length);
  return records.length === length ? records : records.subarray(0, length);
}

/** One delta for each key. */
function deltasOf(counter: ScalarField, given: unknown, count: number): Uint8Array {
  const { size } = counter.codec;
  const deltas = checkDeltas(counter, given, count);
  return deltas.length === count * size ? deltas : Buffer.alloc(count * size, deltas);
}

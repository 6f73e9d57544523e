// Keeps the order of one client's calls on one shard. A read waits for the earlier writes of its keys,
// and a write for all earlier calls. Writes that are ready together go in one message: a round.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { codeOf } from '../errors';
import { bareKeys, hashAt, type KeyList } from '../format/hash';
import {
  keysOf,
  MAX_WRITES,
  PAST_CAPACITY,
  sizeOf,
  type Write,
  WRITE_OVERHEAD,
} from '../format/writes';
import type { Link } from './link';
import { LogWriter } from './log-writer';
import { type Lookup, Lookups } from './lookups';
import { runUpdates, type Update } from './updates';
import { notWritten, pastCapacity } from './verdicts';

interface PlainWrite {
  readonly kind: 'write';
  readonly write: Write;
  resolve(result: number): void;
  reject(error: unknown): void;
}

/** Has the log to itself until `run` has ended. */
interface Exclusive {
  readonly kind: 'exclusive';
  run(writer: LogWriter): Promise<void>;
  reject(error: unknown): void;
}

type Change = PlainWrite | Update | Exclusive;

/** The reads between two writes. */
interface Reads {
  open: number;
  onEnd?(): void;
}

interface Queued {
  readonly change: Change;
  readonly serial: number;
  /** Undefined where any key may be concerned. */
  readonly hashes: number[] | undefined;
  readonly readsBefore: Reads | undefined;
  /** Starts the reads that wait for it. */
  readonly followers: (() => void)[];
  hasFailed: boolean;
}

/** A write of more keys counts as one of all keys. */
const MAX_TRACKED_KEYS = 512;

export class ShardQueue {
  readonly link: Link;
  readonly #writer: LogWriter;
  readonly #lookups: Lookups<Lookup & { reads: Reads }>;
  /** The writes that have not ended. */
  readonly #queue: Queued[] = [];
  readonly #lastOfHash = new Map<number, Queued>();
  #lastOfAllKeys: Queued | undefined;
  #reads: Reads = { open: 0 };
  #serial = 0;

  constructor(link: Link) {
    this.link = link;
    this.#writer = new LogWriter(link);
    this.#lookups = new Lookups(link, ({ reads }) => endRead(reads));
  }

  /** The keys are copied before it returns. */
  lookUp(keys: Uint8Array, { count, resolve, reject }: Lookup): void {
    const lookup = { count, resolve, reject, reads: this.#beginRead() };
    const awaited = this.#queue.length > 0 && this.#lastWriteOf(bareKeys(this.link.schema, keys));
    if (!awaited) return this.#lookups.add(keys, lookup);
    const copy = Buffer.from(keys);
    awaited.followers.push(() => this.#lookups.add(copy, lookup));
  }

  /** Runs a read of all keys. Later writes wait for its end. */
  async read<R>(run: () => Promise<R>): Promise<R> {
    const reads = this.#beginRead();
    try {
      const awaited = this.#queue.at(-1);
      if (awaited) await new Promise<void>((resolve) => awaited.followers.push(resolve));
      return await run();
    } finally {
      endRead(reads);
    }
  }

  /** It must fit in one message. Gives the number of rows that it deleted. */
  write(write: Write): Promise<number> {
    return new Promise((resolve, reject) => {
      this.#enqueue({ kind: 'write', write, resolve, reject }, keysOf(write, this.link.schema));
    });
  }

  update(update: Update): void {
    this.#enqueue(update, bareKeys(this.link.schema, update.keys));
  }

  /** Runs `work` after all earlier calls, and before all later ones. */
  exclusively(work: (writer: LogWriter) => Promise<void>): Promise<void> {
    return new Promise((resolve, reject) => {
      const run = (writer: LogWriter): Promise<void> => work(writer).then(resolve, reject);
      this.#enqueue({ kind: 'exclusive', run, reject }, undefined);
    });
  }

  #beginRead(): Reads {
    this.#reads.open++;
    return this.#reads;
  }

  #lastWriteOf(keys: KeyList): Queued | undefined {
    let last = this.#lastOfAllKeys;
    for (let i = 0; i < keys.count; i++) {
      const queued = this.#lastOfHash.get(hashAt(keys, i));
      if (queued && queued.serial > (last?.serial ?? 0)) last = queued;
    }
    return last;
  }

  #enqueue(change: Change, keys: KeyList | undefined): void {
    const readsBefore = this.#reads.open > 0 ? this.#reads : undefined;
    if (readsBefore) this.#reads = { open: 0 };
    const hashes = keys && keys.count <= MAX_TRACKED_KEYS ? hashesOf(keys) : undefined;
    const queued = {
      change,
      serial: ++this.#serial,
      hashes,
      readsBefore,
      followers: [],
      hasFailed: false,
    };
    if (!hashes) this.#lastOfAllKeys = queued;
    for (const hash of hashes ?? []) this.#lastOfHash.set(hash, queued);
    if (this.#queue.push(queued) === 1) void this.#drain();
  }

  async #drain(): Promise<void> {
    while (this.#queue.length > 0) {
      const { readsBefore } = this.#queue[0];
      if (readsBefore?.open) await new Promise<void>((resolve) => (readsBefore.onEnd = resolve));
      await nextTurn(); // More writes may join.
      const round = this.#nextRound();
      try {
        await this.#run(round.filter(({ hasFailed }) => !hasFailed).map(({ change }) => change));
      } catch (error) {
        for (const { change } of round) change.reject(error);
        if (codeOf(error) === 'ERR_VMA_UNAVAILABLE') this.#failAfter(round.length, error as Error);
      }
      this.#queue.splice(0, round.length);
      for (const queued of round) this.#forget(queued);
    }
  }

  /** A round's updates go after its other writes, so none of those may follow an update of its key. */
  #nextRound(): Queued[] {
    const { room, keyCodec, codec } = this.link.schema;
    const round: Queued[] = [];
    const updated = new Set<number>();
    let bytes = 0;
    for (const queued of this.#queue) {
      const { change, hashes, readsBefore } = queued;
      if (change.kind === 'exclusive') return round.length > 0 ? round : [queued];
      const isUpdate = change.kind === 'update';
      bytes += isUpdate ? WRITE_OVERHEAD + keyCodec.size + 2 * codec.size : sizeOf(change.write);
      const followsUpdate =
        !isUpdate && updated.size > 0 && (hashes?.some((it) => updated.has(it)) ?? true);
      const isFull = bytes > room || round.length === MAX_WRITES;
      if (round.length > 0 && (isFull || followsUpdate || readsBefore?.open)) break;
      if (isUpdate) updated.add((hashes as number[])[0]);
      round.push(queued);
    }
    return round;
  }

  async #run(changes: Change[]): Promise<void> {
    if (changes[0]?.kind === 'exclusive') return changes[0].run(this.#writer);
    const plain = changes.filter((change) => change.kind === 'write');
    const updates = changes.filter((change) => change.kind === 'update');
    if (plain.length > 0) {
      const results = await this.#writer.send(plain.map(({ write }) => write));
      for (const [i, result] of results.entries()) {
        if (result === PAST_CAPACITY) plain[i].reject(pastCapacity(this.link));
        else plain[i].resolve(result);
      }
    }
    if (updates.length > 0) await runUpdates(this.link, this.#writer, updates);
  }

  /** Else each round would wait out a timeout of its own. They keep their places, for the reads' sake. */
  #failAfter(start: number, cause: Error): void {
    const error = notWritten(cause);
    for (const queued of this.#queue.slice(start)) {
      if (queued.change.kind === 'exclusive') continue;
      queued.hasFailed = true;
      queued.change.reject(error);
    }
  }

  #forget(queued: Queued): void {
    if (this.#lastOfAllKeys === queued) this.#lastOfAllKeys = undefined;
    for (const hash of queued.hashes ?? []) {
      if (this.#lastOfHash.get(hash) === queued) this.#lastOfHash.delete(hash);
    }
    for (const start of queued.followers) start();
  }
}

function endRead(reads: Reads): void {
  if (--reads.open === 0) reads.onEnd?.();
}

function hashesOf(keys: KeyList): number[] {
  const hashes = [];
  for (let i = 0; i < keys.count; i++) hashes.push(hashAt(keys, i));
  return hashes;
}

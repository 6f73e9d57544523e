// Reads a table's rows as they were at one instant, while writes go on. It is a snapshot of their
// array, without the places that had no row then.
import { randomUUID } from 'node:crypto';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Cancel } from '../array/options';
import { type Call, runCall, submitting } from '../array/schedule/call';
import type { Start } from '../array/schedule/submission';
import {
  chunksOf,
  nextSnapshotNumber,
  type SnapshotSettings,
  undoLog,
} from '../array/transfer/snapshot';
import { checkInteger, checkOptions, checkSignal } from '../checks';
import { allocateUnfilled } from '../codec/memory';
import { Records } from '../codec/records';
import { cutInto, shardsOf } from '../job/shards';
import type { TableInstant } from '../native-table';
import type { TableCore } from './core';
import { reachOf } from './rows-at-rest';

export interface TableChunkOptions extends Cancel {
  /** The most rows in a chunk. Default: 16 MiB's worth. */
  chunkSize?: number;
}

const DEFAULT_CHUNK_BYTES = 16 * 2 ** 20;
const MAX_CHUNK_BYTES = 2 ** 31;

/** Ends the snapshots of loops that were dropped half way. */
const abandoned = new FinalizationRegistry((end: () => void) => end());

/** As `withSnapshot` does for an array. A chunk lives until the next is asked for. */
export function withTableSnapshot<T, R>(
  core: TableCore<T>,
  settings: Omit<SnapshotSettings, 'start' | 'count'>,
  read: (chunks: AsyncIterable<Records<T>>, count: number) => Promise<R>,
): Promise<R> {
  const number = nextSnapshotNumber();

  async function* rowsOf(call: Call, lengths: number[]): AsyncGenerator<Records<T>, void, void> {
    const span = { start: 0, count: reachOf(core.rows, lengths) };
    let start = 0;
    for await (const chunk of chunksOf(core.rows, call, number, { ...settings, ...span })) {
      const rows = keepRows(core, lengths, start, chunk.bytes);
      start += chunk.length;
      if (rows.length > 0) yield rows;
    }
  }

  async function takeAndRead(call: Call): Promise<R> {
    try {
      const { lengths } = await call.submit(taking(core, number, settings.spillPath)).toPromise();
      const count = lengths.reduce((sum, length) => sum + length);
      return await read(rowsOf(call, lengths), count);
    } finally {
      core.addon.endSnapshot(core.handle, number);
    }
  }

  core.checkOpen();
  const options = { array: core.schedule, effect: 'reads', signal: settings.signal } as const;
  // eslint-disable-next-line require-yield -- It needs its turn, and waits for nothing else.
  return runCall(options, function* (call) {
    return takeAndRead(call);
  });
}

/** Each step is a call of its own, so that a loop that is left open keeps no `closeAsync` waiting. */
export function streamRows<T>(
  core: TableCore<T>,
  given: TableChunkOptions | undefined,
): AsyncIterable<Records<T>> {
  const { addon, handle, schedule, codec } = core;
  core.checkOpen();
  const options = checkOptions('options', given, ['signal', 'chunkSize']);
  const signal = checkSignal(options.signal);
  const { chunkSize: wanted = Math.ceil(DEFAULT_CHUNK_BYTES / codec.size) } = options;
  const chunkSize = Math.min(
    checkInteger('chunkSize', wanted, 1, Number.MAX_SAFE_INTEGER),
    Math.floor(MAX_CHUNK_BYTES / codec.size),
  );
  const number = nextSnapshotNumber();
  const end = endingOf(core, number);

  function step<R>(start: Start<R>, kind?: 'overtaking'): Promise<R> {
    core.checkOpen();
    const callOptions = { array: schedule, effect: 'reads', kind, isPart: true, signal } as const;
    return runCall(callOptions, submitting(start));
  }

  async function* stream(): AsyncGenerator<Records<T>, void, void> {
    try {
      const spillPath = join(tmpdir(), `virtual-multi-array-${randomUUID()}.tmp`);
      const { lengths } = await step(taking(core, number, spillPath));
      const whole = { start: 0, count: reachOf(core.rows, lengths) };
      for (let start = 0; start < whole.count; start += chunkSize) {
        const count = Math.min(chunkSize, whole.count - start);
        const bytes = allocateUnfilled(Uint8Array, count * codec.size);
        await step((done) => addon.readSnapshot(handle, number, bytes, done), 'overtaking');
        const rows = keepRows(core, lengths, start, bytes);
        if (rows.length > 0) yield rows;
      }
    } finally {
      end();
    }
  }

  const chunks = stream();
  abandoned.register(chunks, end);
  return chunks;
}

/** It holds on to nothing but the handle, and to that only weakly. */
function endingOf<T>({ addon, handle }: TableCore<T>, number: number): () => void {
  const reference = new WeakRef(handle);
  return () => {
    const rows = reference.deref();
    if (rows) addon.endSnapshot(rows, number);
  };
}

function taking<T>(core: TableCore<T>, number: number, spillPath: string): Start<TableInstant> {
  return (done) =>
    core.addon.takeTableSnapshot(core.handle, number, undoLog.ramBytes, spillPath, done);
}

/** Moves the rows among the array's elements from `start` on to the front of their memory. */
function keepRows<T>(
  { rows, codec }: TableCore<T>,
  lengths: readonly number[],
  start: number,
  bytes: Uint8Array,
): Records<T> {
  const { frameSize, cycle } = rows;
  const end = start + bytes.length / codec.size;
  const firstGap = Math.min(...cycle.map((n) => shardsOf(rows)[n].arrayIndexOf(lengths[n])));
  if (end <= firstGap) return new Records(codec, bytes);

  let kept = 0;
  const pages = { start: start - (start % frameSize), count: end - start + (start % frameSize) };
  for (const page of cutInto(pages, frameSize)) {
    const first = Math.max(page.start, start);
    const shard = cycle[rows.channelOf(first)];
    const own = shardsOf(rows)[shard].rangeOf({
      start: first,
      count: page.start + page.count - first,
    });
    const count = Math.max(Math.min(own.count, lengths[shard] - own.start), 0);
    const from = (first - start) * codec.size;
    bytes.copyWithin(kept, from, from + count * codec.size);
    kept += count * codec.size;
  }
  // What lies behind them is the content of unused VRAM, which is nobody's business.
  bytes.fill(0, kept);
  return new Records(codec, bytes.subarray(0, kept));
}

// Reads a range as it was at one instant, while writes go on. native/paging/snapshot/ keeps what
// they overwrite.
import type { Span } from '../../checks';
import { Records } from '../../codec/records';
import { type ArrayCore, coreOf } from '../core';
import { type Call, runCall } from '../schedule/call';
import type { Submission } from '../schedule/submission';
import type { Loan } from './buffer-pool';

export interface SnapshotSettings extends Span {
  /** In elements. */
  chunkSize: number;
  /** A name that no file has, for old values that fit neither VRAM nor `undoLog.ramBytes`. */
  spillPath: string;
  signal: AbortSignal | undefined;
}

export const undoLog = { ramBytes: 16 * 2 ** 20 };

let lastNumber = 0;

export function nextSnapshotNumber(): number {
  return ++lastNumber;
}

/** The snapshot takes its place among the array's calls before this returns, and ends with `read`. */
export function withSnapshot<T, R>(
  array: Iterable<T>,
  settings: SnapshotSettings,
  read: (chunks: AsyncIterable<Records<T>>) => Promise<R>,
): Promise<R> {
  const core = coreOf<T>('array', array);
  const { addon, handle, schedule } = core;
  const { start, count, spillPath, signal } = settings;
  const number = nextSnapshotNumber();

  async function takeAndRead(call: Call): Promise<R> {
    core.snapshots.begin();
    try {
      const { ramBytes } = undoLog;
      await call
        .submit((done) =>
          addon.takeSnapshot(handle, number, start, count, ramBytes, spillPath, done),
        )
        .toPromise();
      return await read(chunksOf(core, call, number, settings));
    } finally {
      addon.endSnapshot(handle, number);
      core.snapshots.end();
    }
  }

  // eslint-disable-next-line require-yield -- It needs its turn, and waits for nothing else.
  return runCall({ array: schedule, effect: 'reads', signal }, function* (call) {
    return takeAndRead(call);
  });
}

/** The next chunk is fetched while the reader has one. A chunk lives until the next is asked for. */
export async function* chunksOf<T>(
  { addon, handle, codec, elementBytes, pool }: ArrayCore<T>,
  call: Call,
  number: number,
  { count, chunkSize }: SnapshotSettings,
): AsyncGenerator<Records<T>, void, void> {
  const loans: Loan[] = [];
  const chunks = Math.ceil(count / chunkSize);

  function fetch(chunk: number): { bytes: Uint8Array; reading: Submission } {
    const loan = (loans[chunk % 2] ??= pool.take(Math.min(chunkSize, count) * elementBytes));
    const length = Math.min(chunkSize, count - chunk * chunkSize);
    const bytes = loan.bytes.subarray(0, length * elementBytes);
    const reading = call.submit((done) => addon.readSnapshot(handle, number, bytes, done));
    return { bytes, reading };
  }

  let next: ReturnType<typeof fetch> | undefined;
  try {
    for (let chunk = 0; chunk < chunks; chunk++) {
      const { bytes, reading } = next ?? fetch(chunk);
      await reading.toPromise();
      if (chunk + 1 < chunks) next = fetch(chunk + 1);
      yield new Records(codec, bytes);
    }
  } finally {
    await next?.reading.toPromise().catch(() => {});
    for (const loan of loans) loan.release();
  }
}

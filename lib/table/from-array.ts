// setManyAsync of a VirtualMultiArray, whose elements pass through the host a block at a time.
import { type ArrayCore, coreOf } from '../array/core';
import { reportBatch } from '../array/diagnostics';
import { type Call, runCall } from '../array/schedule/call';
import { resultOf, type Routine } from '../array/schedule/task';
import type { Loan } from '../array/transfer/buffer-pool';
import { mismatchOf } from '../codec/describe/outline';
import { sameLayout } from '../codec/layout';
import { allocateBytes } from '../codec/memory';
import { codedError } from '../errors';
import { blockLengthFor, cutInto } from '../job/shards';
import type { TableCore } from './core';

export async function setFromArray<T>(core: TableCore<T>, array: unknown): Promise<void> {
  core.checkWritable();
  const source = coreOf<T>('rows', array);
  if (!sameLayout(source.codec, core.codec)) {
    const mismatch = mismatchOf(source.codec, core.codec);
    throw codedError('ERR_VMA_INVALID_ARG', `Expected the same codec for rows: ${mismatch}`);
  }
  const { length } = source;
  if (length === 0) return;
  const blockLength = Math.min(blockLengthFor(core.codec.size), length);
  const block = core.rows.pool.take(blockLength * core.codec.size);
  const options = { array: core.schedule, effect: 'writes', alsoReads: [source.schedule] } as const;
  try {
    await reportBatch(core.rows, 'setManyAsync', length, () =>
      runCall(options, (call) => copyRows(core, call, { source, length, block })),
    );
  } finally {
    block.release();
  }
}

interface Copy<T> {
  source: ArrayCore<T>;
  length: number;
  block: Loan;
}

/** Room is made first, so that what doesn't fit changes nothing. */
function* copyRows<T>(core: TableCore<T>, call: Call, copy: Copy<T>): Routine<void> {
  const { addon, handle } = core;
  function* forEachBlock(visit: (rows: Uint8Array) => Routine<unknown>): Routine<void> {
    const { source, length, block } = copy;
    const { elementBytes } = source;
    for (const { start, count } of cutInto(
      { start: 0, count: length },
      block.bytes.length / elementBytes,
    )) {
      const rows = block.bytes.subarray(0, count * elementBytes);
      yield* resultOf(call.submit((done) => addon.read(source.handle, start, rows, done)));
      yield* visit(rows);
    }
  }

  // One block makes its own room, and more exactly.
  if (copy.block.bytes.length < copy.length * core.codec.size) {
    // `size` counts this thread's earlier writes only once they have landed.
    yield* resultOf(call.submit((done) => addon.reserveRows(handle, 0, done)));
    let missing = copy.length;
    const { size } = core;
    if (size > 0 && size + missing > addon.tableCounters(handle).capacity) {
      yield* forEachBlock(function* (rows) {
        missing -= yield* countFound(core, call, rows);
      });
    }
    yield* resultOf(call.submit((done) => addon.reserveRows(handle, missing, done)));
  }
  yield* forEachBlock((rows) => resultOf(call.submit((done) => addon.putRows(handle, rows, done))));
}

function* countFound<T>(core: TableCore<T>, call: Call, rows: Uint8Array): Routine<number> {
  const { addon, handle, key, codec } = core;
  const found = allocateBytes(rows.length / codec.size);
  const keys = allocateBytes(found.length * key.size);
  for (let n = 0, at = 0; n < found.length; n++) {
    const first = n * codec.size + key.offset;
    for (let byte = 0; byte < key.size; byte++) keys[at++] = rows[first + byte];
  }
  yield* resultOf(call.submit((done) => addon.lookUpKeys(handle, keys, found, undefined, done)));
  return found.reduce((sum, flag) => sum + flag, 0);
}

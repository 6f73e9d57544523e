// The built-in computations that change an array.
import { checkBoolean, checkInteger, checkOptions } from '../checks';
import { fingerprint, sameLayout } from '../codec/layout';
import { bytesOf, kindOf, lengthOf } from '../codec/memory';
import { computeAddon, type Region } from '../compute/addon';
import { ANY_SCALAR, chooseField, INTEGERS, NUMBERS, type ScalarField } from '../compute/fields';
import { codedError, invalidArgument, outOfRange } from '../errors';
import type { Done, Ticket } from '../native';
import { runOperation, wouldWait } from './calls';
import { type ArrayCore, coreOf } from './core';
import { IndexList } from './indices';
import type { Range } from './options';
import type { Order } from './order';
import { regionOf } from './queries';

/** A call that sync calls can't wait for, and that waits for a save. */
export function runExclusively<T>(
  { order, isOnGpus }: ArrayCore<T>,
  region: Region,
  reads: readonly Order[],
  start: (done: Done) => Ticket | undefined,
): Promise<void> {
  return runOperation({ writes: order, reads, exclusive: true, staysAwake: isOnGpus }, (done) => {
    order.windows.admitWrite(region);
    return start(done);
  });
}

export async function scan<T>(
  core: ArrayCore<T>,
  given: (Range & { field?: unknown; inclusive?: boolean }) | undefined,
): Promise<void> {
  const options = checkOptions('options', given, ['start', 'count', 'field', 'inclusive']);
  const region = regionOf(core, options);
  const { native } = chooseField(core.codec, 'field', options.field, NUMBERS);
  const inclusive = checkBoolean('inclusive', options.inclusive, false);
  return runExclusively(core, region, [], (done) =>
    computeAddon().scan(region, native, inclusive, done),
  );
}

export async function sort<T>(
  core: ArrayCore<T>,
  given: (Range & { by?: unknown; descending?: boolean }) | undefined,
): Promise<void> {
  const options = checkOptions('options', given, ['start', 'count', 'by', 'descending']);
  const region = regionOf(core, options);
  const { native } = chooseField(core.codec, 'by', options.by, ANY_SCALAR);
  const descending = checkBoolean('descending', options.descending, false);
  return runExclusively(core, region, [], (done) =>
    computeAddon().sort(region, native, descending, done),
  );
}

export async function addMany<T>(
  core: ArrayCore<T>,
  list: unknown,
  givenDeltas: unknown,
  given: { field?: unknown } | undefined,
): Promise<void> {
  const { order, handle } = core;
  order.checkOpen();
  const options = checkOptions('options', given, ['field']);
  const field = chooseField(core.codec, 'field', options.field, INTEGERS);
  if (field.codec.size < 4) {
    throw codedError(
      'ERR_VMA_INVALID_ARG',
      `addMany needs a field of 32 or 64 bits, not ${field.name}`,
    );
  }
  const indices = new IndexList(list, core.length);
  let deltas = checkDeltas(field, givenDeltas, indices.length);
  if (wouldWait(order)) {
    indices.detach();
    if (typeof deltas !== 'bigint') deltas = deltas.slice();
  }
  return runOperation({ writes: order }, (done) =>
    indices.submit((values) => {
      order.windows.admitWrites(values);
      return computeAddon().addMany(handle, field.native, values, deltas, done);
    }),
  );
}

/** Sums wrap, so a delta of the field's width may be signed or not. */
function checkDeltas(field: ScalarField, deltas: unknown, count: number): bigint | Uint8Array {
  const bits = 8 * field.codec.size;
  if (typeof deltas === 'number' || typeof deltas === 'bigint') {
    const isWhole = typeof deltas === 'bigint' || Number.isSafeInteger(deltas);
    if (isWhole && deltas >= -(2 ** (bits - 1)) && deltas < 2 ** bits) return BigInt(deltas);
    throw outOfRange('deltas', `an integer of ${bits} bits`, deltas);
  }
  const kinds = bits === 32 ? ['Int32Array', 'Uint32Array'] : ['BigInt64Array', 'BigUint64Array'];
  if (!kinds.includes(kindOf(deltas) ?? '')) {
    throw invalidArgument('deltas', `an integer, or one of ${kinds.join(', ')}`, deltas);
  }
  const length = lengthOf(deltas as ArrayBufferView);
  if (length !== count) throw outOfRange('deltas.length', `${count}, one for each index,`, length);
  return bytesOf('deltas', deltas as ArrayBufferView);
}

export async function copyFrom<T>(
  core: ArrayCore<T>,
  array: unknown,
  given: (Range & { to?: number }) | undefined,
): Promise<void> {
  core.order.checkOpen();
  const from = coreOf('source', array);
  if (!sameLayout(from.codec, core.codec)) {
    const layouts = `its layout is ${fingerprint(from.codec)}, where ${fingerprint(core.codec)} is needed`;
    throw codedError('ERR_VMA_INVALID_ARG', `Expected the same codec for source: ${layouts}`);
  }
  const options = checkOptions('options', given, ['start', 'count', 'to']);
  const source = regionOf(from, options);
  const { to = 0 } = options;
  const room = core.length - checkInteger('to', to, 0, core.length);
  if (source.count > room) {
    throw outOfRange(
      'count',
      `at most ${room} elements, the room from index ${to} on,`,
      source.count,
    );
  }
  const target = regionOf(core, { start: to, count: source.count });
  return runOperation({ writes: core.order, reads: [from.order] }, (done) => {
    core.order.windows.admitWrite(target);
    return computeAddon().copy(source, target, done);
  });
}

import { checkInteger, checkOptions } from '../checks';
import type { Path } from '../codec/path';
import { u32 } from '../codec/scalars';
import { computeAddon } from '../compute/addon';
import { chooseField, INTEGERS } from '../compute/fields';
import { codedError, outOfRange } from '../errors';
import { runOperation } from './calls';
import { ArrayCore, coreOf } from './core';
import { optionsAlongside } from './filter';
import { regionOf } from './queries';
import { VirtualMultiArray } from './virtual-multi-array';

/** Offsets are u32. */
const MAX_CELL_ELEMENTS = 2 ** 32 - 1;

/**
 * For an array sorted by an integer cell id: cell c holds the elements from `offsets[c]` up to
 * `offsets[c + 1]`. The result is `into`, or a new array of `cells + 1` u32 on the same cards.
 *
 * @example
 * await boids.sort({ by: 'cell' });
 * const offsets = await cellOffsets(boids, { by: 'cell', cells: 4096 });
 */
export async function cellOffsets<T>(
  sorted: VirtualMultiArray<T>,
  given: { by?: Path<T>; cells: number; into?: VirtualMultiArray<number> },
): Promise<VirtualMultiArray<number>> {
  const core = coreOf('sorted', sorted);
  const options = checkOptions('options', given, ['by', 'cells', 'into']);
  const { native } = chooseField(core.codec, 'by', options.by, INTEGERS);
  const length = checkInteger('cells', options.cells, 0, MAX_CELL_ELEMENTS - 1) + 1;
  checkInteger('sorted.length', core.length, 0, MAX_CELL_ELEMENTS);

  const offsets =
    options.into === undefined
      ? ArrayCore.create(u32, length, optionsAlongside(core, {}))
      : checkOffsets(coreOf<number>('into', options.into), core.id, length);
  const [source, target] = [regionOf(core, {}), regionOf(offsets, {})];
  try {
    await runOperation({ writes: offsets.order, reads: [core.order] }, (done) => {
      offsets.order.windows.admitWrite(target);
      return computeAddon().cellOffsets(source, native, target, done);
    });
    return options.into ?? new VirtualMultiArray(offsets);
  } catch (error) {
    if (options.into === undefined) offsets.order.close();
    throw error;
  }
}

function checkOffsets(
  into: ArrayCore<number>,
  sortedId: number,
  length: number,
): ArrayCore<number> {
  if (into.codec !== u32 || into.id === sortedId) {
    throw codedError('ERR_VMA_INVALID_ARG', 'Expected another array, of u32, for into');
  }
  if (into.length !== length) throw outOfRange('into.length', `cells + 1 = ${length}`, into.length);
  return into;
}

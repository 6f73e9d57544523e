import type { Range } from '../../array/options';
import type { VirtualMultiArray } from '../../virtual-multi-array';
import { checkOptions } from '../../checks';
import { requireLayout } from '../../codec/layout';
import { allocateBytes } from '../../codec/memory';
import { checkArray, type Progress } from '../options';
import { checkPath } from '../paths';
import { save, SAVE_OPTIONS } from '../save';
import { itemsIn, strided } from '../strided';
import { withEnumsAsText } from './enums-as-text';
import { encodeHeader } from './header';

const CHUNK_BYTES = 8 * 2 ** 20;
/** A chunk is converted in one turn of the event loop. */
const CONVERTED_BYTES = 2 ** 20;

/**
 * Saves the array, or a range of it, as a NumPy .npy file. The old file stays whole until the new
 * one is complete and synced, and saves to one file end in the order made. The file holds the
 * array as it was at one instant, with every earlier write, while later writes go on.
 *
 * @example
 * await saveNpy(points, 'points.npy', { signal: AbortSignal.timeout(60_000) });
 */
export async function saveNpy<T>(
  array: VirtualMultiArray<T>,
  path: string | URL,
  options?: Range & Progress,
): Promise<void> {
  checkArray(array);
  const given = { ...checkOptions('options', options, SAVE_OPTIONS) };
  return save(array, checkPath(path), given, (count) => {
    const { size } = array.codec;
    requireLayout(array.codec);
    const { codec, convert } = withEnumsAsText(array.codec);
    return {
      chunkBytes: convert ? itemsIn(CONVERTED_BYTES, codec.size) * size : CHUNK_BYTES,
      head: [encodeHeader(requireLayout(codec), count)],
      body({ bytes, length }) {
        if (!convert) return [bytes];
        const rows = allocateBytes(length * codec.size);
        convert(strided(bytes, size), strided(rows, codec.size), length);
        return [rows];
      },
    };
  });
}

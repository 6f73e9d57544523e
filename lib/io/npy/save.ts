import type { Range } from '../../array/options';
import type { Path } from '../../codec/path';
import type { VirtualMultiArray } from '../../virtual-multi-array';
import type { VirtualTable } from '../../virtual-table';
import { checkOptions } from '../../checks';
import { requireLayout } from '../../codec/layout';
import { allocateBytes } from '../../codec/memory';
import { checkSavable, type Progress } from '../options';
import { checkPath } from '../paths';
import { save, SAVE_OPTIONS } from '../save';
import { itemsIn, strided } from '../strided';
import { withEnumsAsText } from './enums-as-text';
import { encodeHeader } from './header';

const CHUNK_BYTES = 8 * 2 ** 20;
/** A chunk is converted in one turn of the event loop. */
const CONVERTED_BYTES = 2 ** 20;

/**
 * Saves an array, a range of it or a table as a NumPy .npy file. The old file stays whole until the new
 * one is complete and synced, and saves to one file end in the order made. The file holds the
 * array as it was at one instant, with every earlier write, while later writes go on.
 *
 * @example
 * await saveNpy(points, 'points.npy', { signal: AbortSignal.timeout(60_000) });
 */
export async function saveNpy<T, K extends Path<T> = Path<T>>(
  array: VirtualMultiArray<T> | VirtualTable<T, K>,
  path: string | URL,
  options?: Range & Progress,
): Promise<void> {
  checkSavable(array);
  const given = { ...checkOptions('options', options, SAVE_OPTIONS) };
  return save(array, checkPath(path), given, () => {
    const { size } = array.codec;
    requireLayout(array.codec);
    const { codec, convert } = withEnumsAsText(array.codec);
    const layout = requireLayout(codec);
    encodeHeader(layout, 0); // What the format can't hold is refused before a file is made.
    return {
      chunkBytes: convert ? itemsIn(CONVERTED_BYTES, codec.size) * size : CHUNK_BYTES,
      head: (count) => [encodeHeader(layout, count)],
      body({ bytes, length }) {
        if (!convert) return [bytes];
        const rows = allocateBytes(length * codec.size);
        convert(strided(bytes, size), strided(rows, codec.size), length);
        return [rows];
      },
    };
  });
}

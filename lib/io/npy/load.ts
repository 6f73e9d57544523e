import type { VirtualMultiArray } from '../../virtual-multi-array';
import { checkOptions } from '../../checks';
import type { Codec } from '../../codec/codec';
import { requireLayout } from '../../codec/layout';
import { allocateBytes } from '../../codec/memory';
import { InputFile } from '../input-file';
import { type Block, type Decoder, load } from '../load';
import {
  checkImport,
  checkProgress,
  IMPORT_OPTIONS,
  type ImportOptions,
  type Progress,
  PROGRESS_OPTIONS,
} from '../options';
import { checkPath } from '../paths';
import { inSlices, itemsIn, runsOf, shifted, strided } from '../strided';
import { converterFor } from './convert';
import { codecFor } from './dtype';
import { readHeader } from './header';
import { type Rows, rowsOf } from './rows';
import { textCheckFor } from './text';

/**
 * Loads a NumPy .npy file. An element is one row: the shape (1000, 3) of float32 gives 1,000
 * elements of `arrayOf(f32, 3)`.
 *
 * @example
 * const points = await loadNpy('points.npy', { codec: struct({ x: f32, y: f32 }) });
 */
export async function loadNpy<T = unknown>(
  path: string | URL,
  options?: ImportOptions<T> & Progress,
): Promise<VirtualMultiArray<T>> {
  const name = checkPath(path);
  const given = { ...checkOptions('options', options, [...IMPORT_OPTIONS, ...PROGRESS_OPTIONS]) };
  checkImport(given);
  checkProgress(given);
  return InputFile.open(name, given.signal, async (file) => {
    const rows = rowsOf(file, await readHeader(file));
    return load(decoderFor(rows, given), given);
  });
}

function decoderFor<T>(
  rows: Rows,
  { codec: wanted, signal }: ImportOptions<T> & Progress,
): Decoder<T> {
  const { dtype, length } = rows;
  const codec = wanted ?? (codecFor(dtype) as Codec<T>);
  const convert = converterFor(dtype, requireLayout(codec));
  const check = wanted ? undefined : textCheckFor(dtype);
  const perBlock = itemsIn(rows.blockBytes, Math.max(dtype.size, codec.size));
  /** Room for rows that await conversion, kept from block to block. */
  const spare: Uint8Array[] = [];

  async function read(start: number, total: number, elements: Uint8Array): Promise<void> {
    const raw = convert
      ? (spare.pop() ?? allocateBytes(Math.min(perBlock, length) * dtype.size))
      : elements;
    await rows.read(start, raw.subarray(0, total * dtype.size));
    if (!check && !convert) return;
    const [source, target] = [strided(raw, dtype.size), strided(elements, codec.size)];
    await inSlices(total, dtype.size, signal, (first, count) => {
      const from = shifted(source, first * source.stride);
      check?.(from, count);
      convert?.(from, shifted(target, first * target.stride), count);
    });
    if (convert) spare.push(raw);
  }

  function* blocks(): Generator<Block> {
    for (const [start, count] of runsOf(length, perBlock)) {
      yield { start, count, read: (target) => read(start, count, target) };
    }
  }

  return { codec, length, perBlock, blocks: blocks() };
}

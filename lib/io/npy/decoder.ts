// What .npy, .npz and safetensors files share: rows of one type, chosen by name where there are several.
import type { Codec } from '../../codec/codec';
import { allocateBytes } from '../../codec/memory';
import { codedError, describe, invalidArgument } from '../../errors';
import { namingRow } from '../convert/bad-value';
import type { Rules } from '../convert/rules';
import type { Destination } from '../into';
import { type Block, type Decoder, load } from '../load';
import { checkImport, type ImportOptions, type Progress } from '../options';
import { malformed } from '../refusals';
import { inSlices, itemsIn, runsOf, shifted, strided } from '../strided';
import { converterFor } from './convert';
import { codecFor } from './dtype';
import type { Rows } from './rows';
import { textCheckFor } from './text';

export interface TensorOptions<T> extends ImportOptions<T>, Progress {
  /** Which array, where the file has several. */
  name?: string;
}

type Settings<T> = TensorOptions<T> & { rules: Rules };

/** How many of a file's names an error lists. */
const LISTED_NAMES = 20;

export function checkTensorOptions<T>(options: TensorOptions<T> | undefined): Settings<T> {
  const given = checkImport(options, ['name']);
  if (given.name !== undefined && typeof given.name !== 'string') {
    throw invalidArgument('name', 'a string', given.name);
  }
  return given;
}

/** The one of a file's `names` that is `wanted`, or else its only one. */
export function chooseName(names: readonly string[], wanted: string | undefined): string {
  if (names.length === 0) throw malformed('it holds no arrays');
  if (wanted === undefined ? names.length === 1 : names.includes(wanted)) return wanted ?? names[0];
  const listed = names.slice(0, LISTED_NAMES).map(describe);
  if (names.length > LISTED_NAMES) listed.push('…');
  const fault =
    wanted === undefined
      ? `The file has ${names.length} arrays`
      : `Unknown array ${describe(wanted)}`;
  throw codedError('ERR_VMA_INVALID_ARG', `${fault}: set \`name\` to one of ${listed.join(', ')}`);
}

export function loadRows<T>(rows: Rows, settings: Settings<T>): Promise<Destination> {
  return load(decoderFor(rows, settings), settings);
}

function decoderFor<T>(rows: Rows, { codec: wanted, rules, signal }: Settings<T>): Decoder<T> {
  const { dtype, length } = rows;
  const codec = wanted ?? (codecFor(dtype) as Codec<T>);
  const convert = converterFor(dtype, codec, rules);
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
      namingRow(target, start, () => convert?.(from, shifted(target, first * codec.size), count));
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

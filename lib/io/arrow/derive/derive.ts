// The codec for data that came without one.
import type { Field } from 'apache-arrow';
import type { Codec } from '../../../codec/codec';
import { inSlices } from '../../strided';
import type { Batches } from '../batches';
import { blamingData } from '../damage';
import { columnAt } from '../types';
import { columnsOf, structOfColumns } from './columns';
import type { Derivation, TextSizes } from './profile';

/** About how many bytes are looked at for one value. */
const BYTES_PER_VALUE = 4;
/** A load warns if the array is this many times the size of its data. */
const WASTEFUL_RATIO = 10;

/** Reads those of the columns whose types leave something open, in a pass of its own. */
export async function deriveCodec(
  batches: Batches,
  chosen: readonly Field[],
  wishes: Omit<Derivation, 'texts'>,
  signal: AbortSignal | undefined,
): Promise<Codec<unknown>> {
  const how: Derivation = { ...wishes, texts: [] };
  const columns = blamingData(() => columnsOf(chosen, '', how));
  const open = columns.filter((it) => it.needsValues || batches.mayHaveNulls(it.field));
  const pass = open.length > 0 ? batches.read(open.map(({ field }) => field)) : [];
  for await (const { length, children } of pass) {
    // Of an empty batch, only the dictionaries count. Its other columns may have parts missing.
    const add = (first: number, count: number): void => {
      for (const [i, data] of children.entries()) {
        if (count > 0 || data.dictionary) open[i].add({ data, first, count, skip: undefined });
      }
    };
    if (length === 0) blamingData(() => add(0, 0));
    await inSlices(length, BYTES_PER_VALUE * open.length, signal, (first, count) =>
      blamingData(() => add(first, count)),
    );
  }
  const codec = blamingData(() => structOfColumns(columns, '', false));
  warnOfWaste(codec.size * (batches.rows ?? 0), how.texts);
  return codec;
}

/** Every value of a column takes the room of the longest. */
function warnOfWaste(arrayBytes: number, texts: readonly TextSizes[]): void {
  const wasteOf = ({ longest, total, count }: TextSizes): number =>
    Math.max(0, longest * count - Math.max(total, count));
  const dataBytes = texts.reduce((rest, text) => rest - wasteOf(text), arrayBytes);
  if (arrayBytes === 0 || arrayBytes < WASTEFUL_RATIO * dataBytes) return;
  const worst = texts.reduce((a, b) => (wasteOf(b) > wasteOf(a) ? b : a));
  const ratio = Math.floor(arrayBytes / dataBytes);
  const cause = `${columnAt(worst.path)} has a value of ${worst.longest} bytes, and every row takes as many`;
  const cure = 'Shorten that value, or leave the column out with `columns`';
  process.emitWarning(`The array is ${ratio} times the size of its data: ${cause}. ${cure}`, {
    code: 'VMA_WIDE_COLUMN',
  });
}

// Orders the rows of the shards' answers as one table would.
import type { Codec } from '../../../codec/codec';
import { bytesAt, joinBytes, viewOf } from '../../../codec/memory';
import { resolvePath } from '../../../codec/path';
import { Records } from '../../../codec/records';
import { shapeOf } from '../../../codec/shape';
import { copyItem } from '../../../io/strided';
import type { ScalarValue } from '../../../job/fields';
import { compareValues } from '../../../ops/group-by/host/rows';

/** Negative if the row at byte `a` comes before the one at byte `b`. */
export type Comparator = (a: number, b: number) => number;

/** The rows of all answers in one buffer, and where each begins. */
export function joinRows(answers: Uint8Array[], size: number): { view: DataView; rows: number[] } {
  const bytes = joinBytes(answers);
  return {
    view: viewOf(bytes),
    rows: Array.from({ length: bytes.length / size }, (_, i) => i * size),
  };
}

/** A copy of the rows that begin at these bytes. */
export function pick(view: DataView, codec: Codec<unknown>, rows: number[]): Records<unknown> {
  const records = new Records(codec, rows.length);
  const target = viewOf(records.bytes);
  rows.forEach((row, i) => copyItem(view, row, target, i * codec.size, codec.size));
  return records;
}

/** Text goes by its bytes. NaN comes after all numbers and null after that, in both directions. */
export function byField(
  view: DataView,
  row: Codec<unknown>,
  path: unknown,
  descending: boolean,
): Comparator {
  const { codec: whole, offset } = resolvePath(row, path);
  const shape = shapeOf(whole);
  const codec = shape?.kind === 'nullable' ? shape.value : whole;
  const compare = byValue(view, codec, descending);
  if (codec === whole) return (a, b) => compare(a + offset, b + offset);

  const isNull = (at: number): number => Number(view.getUint8(at + offset + codec.size) === 0);
  return (a, b) =>
    isNull(a) || isNull(b) ? isNull(a) - isNull(b) : compare(a + offset, b + offset);
}

/** The first comparator that tells two rows apart decides. */
export function inTurn(comparators: Comparator[]): Comparator {
  return (a, b) => {
    for (const compare of comparators) {
      const order = compare(a, b);
      if (order !== 0) return order;
    }
    return 0;
  };
}

function byValue(view: DataView, codec: Codec<unknown>, descending: boolean): Comparator {
  const kind = shapeOf(codec)?.kind;
  if (kind === 'scalar') {
    const valueAt = (at: number): ScalarValue => codec.decode(view, at) as ScalarValue;
    return (a, b) => compareValues(valueAt(a), valueAt(b), descending);
  }
  const bytesOf = (at: number): Uint8Array =>
    kind === 'enum' ? Buffer.from(codec.decode(view, at) as string) : bytesAt(view, at, codec.size);
  return (a, b) => (descending ? -1 : 1) * Buffer.compare(bytesOf(a), bytesOf(b));
}

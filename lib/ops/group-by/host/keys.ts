// An element's key on the host, word for word as kernels/keys.cl makes it.
import { bytesAt } from '../../../codec/memory';
import { f64 } from '../../../codec/scalars';
import { scalarAt, type ScalarField, valueAt } from '../../../job/fields';
import { enumOrderOf } from '../../sort/enum-order';
import { type Buckets, type KeyColumn, overflowOf } from '../grouping';
import { firstBucketOf, type KeyPart, valueWordsOf } from '../layout';

/** Reads the element at `element`, and writes from `key[word]` on. */
type WordWriter = (view: DataView, element: number, key: Uint32Array, word: number) => void;

const FLOAT_BITS = new DataView(new ArrayBuffer(8));
const DOUBLE = scalarAt(f64, 0) as ScalarField;

export function partWriterOf(
  part: KeyPart,
  column: KeyColumn,
  descends: boolean,
): (view: DataView, element: number, key: Uint32Array) => void {
  const write = valueWriterOf(part, column, descends);
  const { word, offset, bytes } = part;
  if (!part.isNullable) return (view, element, key) => write(view, element, key, word);
  const end = word + 1 + valueWordsOf(part);
  return (view, element, key) => {
    const isNull = view.getUint8(element + offset + bytes) === 0;
    key[word] = Number(isNull);
    if (isNull) key.fill(0, word + 1, end);
    else write(view, element, key, word + 1);
  };
}

/** Writes the element's key as the result has it, over zero bytes. */
export function writeKeyColumn(
  column: KeyColumn,
  view: DataView,
  element: number,
  rows: DataView,
  target: number,
): void {
  const { codec, operand, buckets } = column;
  const source = element + operand.offset;
  if (column.isNullable) {
    if (view.getUint8(source + operand.codec.size) === 0) return;
    rows.setUint8(target + codec.size, 1);
  }
  if (!operand.scalar) {
    bytesAt(rows, target, codec.size).set(bytesAt(view, source, codec.size));
    return;
  }
  const own = valueAt(operand.scalar, view, element);
  let value = buckets ? bucketOf(own as number | bigint, buckets) : own;
  if (codec === f64) value = Number(value);
  try {
    codec.encode(rows, target, value === 0 ? 0 : value);
  } catch {
    throw overflowOf(column);
  }
}

/** The low word of a scalar's bits. */
export function lowWordAt(view: DataView, offset: number, bytes: number): number {
  if (bytes === 1) return view.getUint8(offset);
  return bytes === 2 ? view.getUint16(offset, true) : view.getUint32(offset, true);
}

function bucketOf(value: number | bigint, { kind, width, origin }: Buckets): number | bigint {
  if (kind === 'float') return origin + Math.floor((Number(value) - origin) / width) * width;
  const rest = (BigInt(value) - origin) % width;
  return BigInt(value) - (rest < 0n ? rest + width : rest);
}

function valueWriterOf(part: KeyPart, column: KeyColumn, descends: boolean): WordWriter {
  const { operand, buckets } = column;
  const { offset, bytes } = part;
  const flip = descends ? ~0 : 0;
  const field = operand.scalar as ScalarField;
  if (part.kind === 'text') return textWriterOf(part, flip);
  if (part.kind === 'enum') {
    const { ranks } = enumOrderOf(operand.codec);
    return (view, element, key, word) => {
      const position = Math.min(lowWordAt(view, element + offset, bytes), ranks.length - 1);
      key[word] = ranks[position] ^ flip;
    };
  }
  if (!buckets) return rankWriterOf(field, descends);
  if (buckets.kind === 'integer') return integerBucketWriterOf(field, buckets, flip);
  const writeRank = rankWriterOf(DOUBLE, descends);
  return (view, element, key, word) => {
    const value = valueAt(field, view, element) as number;
    FLOAT_BITS.setFloat64(0, bucketOf(value, buckets) as number, true);
    writeRank(FLOAT_BITS, 0, key, word);
  };
}

function textWriterOf({ offset, bytes }: KeyPart, flip: number): WordWriter {
  return (view, element, key, word) => {
    let at = 0;
    for (; at + 4 <= bytes; at += 4) key[word++] = view.getUint32(element + offset + at) ^ flip;
    if (at === bytes) return;
    let last = 0;
    for (; at < bytes; at++) last |= view.getUint8(element + offset + at) << (24 - 8 * (at % 4));
    key[word] = last ^ flip;
  };
}

function rankWriterOf(field: ScalarField, descends: boolean): WordWriter {
  const { kind, native } = field;
  const { offset, bytes } = native;
  const sign = 2 ** (8 * Math.min(bytes, 4) - 1);
  const allBits = 2 * sign - 1;
  const flip = descends ? allBits : 0;
  const bias = kind === 'signed' || kind === 'float' ? sign : 0;
  return (view, element, key, word) => {
    const top = lowWordAt(view, element + offset + (bytes === 8 ? 4 : 0), bytes);
    const low = bytes === 8 ? view.getUint32(element + offset, true) : 0;
    const isNegativeFloat = kind === 'float' && top >= sign;
    const isNaN = kind === 'float' && Number.isNaN(valueAt(field, view, element));
    let ascending = isNegativeFloat ? 2 * sign - top - Number(low !== 0) : top ^ bias;
    if (kind === 'bool') ascending = Number(top !== 0);
    key[word] = isNaN ? allBits : ascending ^ flip;
    if (bytes === 8) key[word + 1] = isNaN ? allBits : (isNegativeFloat ? -low : low) ^ flip;
  };
}

function integerBucketWriterOf(
  field: ScalarField,
  buckets: Buckets & { kind: 'integer' },
  flip: number,
): WordWriter {
  const writeKey = rankWriterOf(field, false);
  const first = firstBucketOf(field, buckets);
  if (field.native.bytes < 8) {
    const [origin, width] = [Number(first), Number(buckets.width)];
    return (view, element, key, word) => {
      writeKey(view, element, key, word);
      const own = key[word];
      key[word] = (own < origin ? 0 : own - ((own - origin) % width)) ^ flip;
    };
  }
  return (view, element, key, word) => {
    writeKey(view, element, key, word);
    const own = (BigInt(key[word]) << 32n) | BigInt(key[word + 1]);
    const start = own < first ? 0n : own - ((own - first) % buckets.width);
    key[word] = Number(start >> 32n) ^ flip;
    key[word + 1] = Number(BigInt.asUintN(32, start)) ^ flip;
  };
}

// Reads the columns that have no other column within them.
import type { DataType, Decimal } from 'apache-arrow';
import type { Codec } from '../../../codec/codec';
import { type ScalarName, shapeOf } from '../../../codec/definition';
import { badValue } from '../../convert/bad-value';
import { caster, isNumberType, numberReader, numberWriter } from '../../convert/cast';
import { positionWriter } from '../../convert/enums';
import { checkUnit } from '../../convert/rules';
import { copyItems } from '../../strided';
import { arrow } from '../library';
import { columnAt, isBinary, isText, scalarOf, timeOf } from '../types';
import { type ColumnReader, itemsOf, tooShort } from './buffers';
import * as decimals from './decimals';
import { bytesWriter, stringReader, textReader } from './text';

const { DataType: Types } = arrow;

/** Undefined where the column doesn't fit the codec. */
export function valueReader(
  type: DataType,
  codec: Codec<unknown>,
  path: string,
  cast: boolean,
): ColumnReader | undefined {
  const shape = shapeOf(codec);
  const { size } = codec;
  const place = columnAt(path);
  const isString = isText(type) || isBinary(type);
  switch (shape?.kind) {
    case 'scalar':
      checkUnit(place, timeOf(type)?.unit, shape.time);
      return scalarReader(type, { name: shape.name, size }, path, cast);
    case 'bytes':
      if (Types.isFixedSizeBinary(type) && type.byteWidth === size) return fixedReader(size, path);
      return isBinary(type) ? stringReader(bytesWriter(size, place), path) : undefined;
    case 'utf8':
      return isString ? textReader(size, isBinary(type), path) : undefined;
    case 'enum': {
      const { values } = shape;
      return isString ? stringReader(positionWriter({ size, values }, place), path) : undefined;
    }
    default:
      return undefined;
  }
}

function scalarReader(
  type: DataType,
  { name, size }: { name: ScalarName; size: number },
  path: string,
  cast: boolean,
): ColumnReader | undefined {
  const stored = scalarOf(type);
  if (stored === name) return name === 'bool' ? bitReader(path) : fixedReader(size, path);
  if (!isNumberType(name)) return undefined;
  if (Types.isDecimal(type)) {
    const isOwnType = name === 'f64' || (name === 'i64' && type.scale === 0);
    return cast || isOwnType ? decimalReader(type, name, path, cast) : undefined;
  }
  if (!cast || !isNumberType(stored)) return undefined;
  const convert = caster(numberReader(stored), name, columnAt(path));
  const storedSize = Number(stored.slice(1)) / 8;
  return (rows, target) => convert(itemsOf(rows, storedSize, path), target, rows.count, rows.skip);
}

function fixedReader(size: number, path: string): ColumnReader {
  return (rows, target) => copyItems(itemsOf(rows, size, path), target, rows.count, size);
}

/** A slice of a column shares its bits, and begins at bit `offset`. */
function bitReader(path: string): ColumnReader {
  return ({ data, first, count }, { view, offset, stride }) => {
    const bits: Uint8Array = data.values;
    const start = data.offset + first;
    if (8 * bits.length < start + count) throw tooShort(path);
    for (let i = 0, bit = start; i < count; i++, bit++) {
      view.setUint8(offset + i * stride, (bits[bit >>> 3] >> (bit & 7)) & 1);
    }
  };
}

function decimalReader(type: Decimal, name: ScalarName, path: string, cast: boolean): ColumnReader {
  const { scale } = type;
  const size = decimals.sizeOfDecimal(type);
  const place = columnAt(path);
  const write = numberWriter(name, place);
  const isFloat = name.startsWith('f');
  return (rows, target) => {
    const { view, offset } = itemsOf(rows, size, path);
    for (let i = 0; i < rows.count; i++) {
      if (rows.skip?.[i]) continue;
      const digits = decimals.digitsAt(view, offset + i * size, size);
      if (isFloat && !cast && !decimals.survivesAsFloat(digits, scale)) {
        throw badValue(target, i, decimals.lostDigits(place, digits, scale));
      }
      const value = (isFloat ? decimals.nearestFloat : decimals.exactInteger)(digits, scale);
      if (value === undefined) {
        const cause = `${place} has ${decimals.spellDecimal(digits, scale)}, which is no integer`;
        throw badValue(target, i, `${cause}: give the codec a float there`);
      }
      write(target, i, value);
    }
  };
}

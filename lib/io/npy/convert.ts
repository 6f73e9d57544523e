// From a file's rows to a codec's elements: matching the two types, and moving the bytes.
import type { Codec } from '../../codec/codec';
import { type Member, scalarNameOf, shapeOf } from '../../codec/definition';
import { describeBriefly } from '../../codec/describe/describe';
import { allocateBytes, viewOf, zeroBytes } from '../../codec/memory';
import { caster, isNumberType, type NumberReader, numberReader } from '../convert/cast';
import { positionWriter } from '../convert/enums';
import { checkUnit, requireDefault, type Rules, typeMismatch } from '../convert/rules';
import { joinPath, malformed, placeOf } from '../refusals';
import { type Converter, copyItems, fillItems, shifted, swapItems } from '../strided';
import { type Dtype, spellDtype } from './dtype';
import { byteStringConverter, textConverter, utf32Converter } from './text';

const scratch = viewOf(allocateBytes(8));

/** Undefined where the bytes can be taken as they are. Throws where the types don't match. */
export function converterFor(
  dtype: Dtype,
  codec: Codec<unknown>,
  rules: Rules,
  path = '',
): Converter | undefined {
  const { size } = dtype;
  const shape = shapeOf(codec);
  const place = placeOf(path);
  if (shape?.kind === 'nullable') return converterToNullable(dtype, shape.value, rules, path);
  if (dtype.kind === 'scalar' && shape?.kind === 'scalar') {
    checkUnit(place, dtype.unit, shape.time);
    if (dtype.name === shape.name) {
      if (!dtype.bigEndian) return undefined;
      return (source, target, count) => swapItems(source, target, count, size);
    }
  }
  if (shape?.kind === 'bytes' && codec.size === size && isBytes(dtype)) return undefined;
  if (dtype.kind === 'S' && shape?.kind === 'utf8') {
    return codec.size === size ? undefined : byteStringConverter(size, codec.size, path);
  }
  if (dtype.kind === 'U' && shape?.kind === 'utf8') {
    return utf32Converter(size / 4, dtype.bigEndian, codec.size, path);
  }
  if ((dtype.kind === 'S' || dtype.kind === 'U') && shape?.kind === 'enum') {
    const write = positionWriter({ size: codec.size, values: shape.values }, place);
    return textConverter(dtype, write, path);
  }
  if (dtype.kind === 'array' && shape?.kind === 'array' && dtype.length === shape.length) {
    const convert = converterFor(dtype.element, shape.element, { ...rules, isInArray: true }, path);
    return convert && arrayConverter(convert, shape.length, dtype.element.size, shape.element.size);
  }
  if (dtype.kind === 'struct' && shape?.kind === 'struct') {
    return structConverter(dtype, { size: codec.size, members: shape.members }, rules, path);
  }
  return numberConverter(dtype, codec, rules, place);
}

function numberConverter(
  dtype: Dtype,
  codec: Codec<unknown>,
  rules: Rules,
  place: string,
): Converter {
  const name = scalarNameOf(codec);
  if (dtype.kind === 'bf16' && name === 'f32') return widenBf16;
  const read = readerOfNumbers(dtype);
  const areNumbers = read !== undefined && isNumberType(name);
  if (areNumbers && rules.cast) return caster(read, name, place);
  const types = { found: spellDtype(dtype), wanted: describeBriefly(codec), areNumbers };
  throw typeMismatch(place, types);
}

/** A bf16 is the upper half of an f32. */
const widenBf16: Converter = ({ view, offset, stride }, target, count) => {
  for (let i = 0; i < count; i++) {
    const bits = view.getUint16(offset + i * stride, true) << 16;
    target.view.setInt32(target.offset + i * target.stride, bits, true);
  }
};

function readerOfNumbers(dtype: Dtype): NumberReader | undefined {
  if (dtype.kind === 'bf16') {
    return (view, offset) => {
      scratch.setInt32(0, view.getUint16(offset, true) << 16);
      return scratch.getFloat32(0);
    };
  }
  if (dtype.kind !== 'scalar' || !isNumberType(dtype.name)) return undefined;
  const read = numberReader(dtype.name);
  const { size } = dtype;
  if (!dtype.bigEndian) return read;
  return (view, offset) => {
    for (let i = 0; i < size; i++) scratch.setUint8(i, view.getUint8(offset + size - 1 - i));
    return read(scratch, 0);
  };
}

function isBytes(dtype: Dtype): boolean {
  if (dtype.kind !== 'array') return dtype.kind === 'S' || dtype.kind === 'V';
  return dtype.element.kind === 'scalar' && dtype.element.name === 'u8';
}

/** The file has either `{ value, valid }`, or a value that is never null. */
function converterToNullable(
  dtype: Dtype,
  codec: Codec<unknown>,
  rules: Rules,
  path: string,
): Converter {
  const fields = dtype.kind === 'struct' && dtype.fields.length === 2 ? dtype.fields : [];
  const value = fields.find(({ name }) => name === 'value');
  const valid = fields.find((it) => it.name === 'valid' && spellDtype(it.dtype) === 'bool');
  const stored = valid && value ? value.dtype : dtype;
  const convert = converterFor(stored, codec, rules, path) ?? copier(codec.size);
  if (valid && value) {
    const move = nullableConverter(convert, codec.size, valid.offset - value.offset);
    return (source, target, count) => move(shifted(source, value.offset), target, count);
  }
  return (source, target, count) => {
    convert(source, target, count);
    fillItems(shifted(target, codec.size), count, 1);
  };
}

/** To a nullable whose value takes `size` bytes, from values that have a flag `flagAt` bytes on. */
export function nullableConverter(convert: Converter, size: number, flagAt: number): Converter {
  return (source, target, count) => {
    const nulls = allocateBytes(count);
    for (let i = 0; i < count; i++) {
      nulls[i] = source.view.getUint8(source.offset + i * source.stride + flagAt) === 0 ? 1 : 0;
    }
    convert(source, target, count, nulls);
    for (let i = 0, at = target.offset; i < count; i++, at += target.stride) {
      target.view.setUint8(at + size, 1 - nulls[i]);
      if (nulls[i]) zeroBytes(target.view, at, size);
    }
  };
}

export function arrayConverter(
  convert: Converter,
  length: number,
  fromSize: number,
  toSize: number,
): Converter {
  // The longer of the two loops goes inside.
  return (source, target, count) => {
    if (count >= length) {
      for (let i = 0; i < length; i++) {
        convert(shifted(source, i * fromSize), shifted(target, i * toSize), count);
      }
      return;
    }
    for (let row = 0; row < count; row++) {
      const items = shifted(source, row * source.stride, fromSize);
      convert(items, shifted(target, row * target.stride, toSize), length);
    }
  };
}

function structConverter(
  dtype: Dtype & { kind: 'struct' },
  { size, members }: { size: number; members: readonly Member[] },
  rules: Rules,
  path: string,
): Converter | undefined {
  const unmatched = new Map(dtype.fields.map((field) => [field.name, field]));
  if (unmatched.size < dtype.fields.length) throw malformed(`${placeOf(path)} repeats a name`);
  let isSame = dtype.size === size;
  const moves = members.map(({ name, offset, codec }): Converter => {
    const field = unmatched.get(name);
    const inner = joinPath(path, name);
    if (!field) {
      const fill = requireDefault(rules, inner, placeOf(inner));
      isSame = false;
      return (_, target, count) => fill(shifted(target, offset), count);
    }
    unmatched.delete(name);
    const convert = converterFor(field.dtype, codec, rules, inner);
    isSame &&= convert === undefined && field.offset === offset;
    const move = convert ?? copier(codec.size);
    return (source, target, count) =>
      move(shifted(source, field.offset), shifted(target, offset), count);
  });
  for (const name of rules.defaults ? [] : unmatched.keys()) {
    const cause = `${placeOf(joinPath(path, name))} is in the file, but not in the codec`;
    throw malformed(`${cause}: add it, or skip it with \`defaults: {}\``);
  }
  // A skipped field may lie where the codec has padding.
  if (isSame && unmatched.size === 0) return undefined;
  return (source, target, count) => {
    for (const move of moves) move(source, target, count);
  };
}

export function copier(size: number): Converter {
  return (source, target, count) => copyItems(source, target, count, size);
}

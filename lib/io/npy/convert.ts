// From a file's rows to a codec's elements: matching the two types, and moving the bytes.
import type { Layout } from '../../codec/layout';
import { joinPath, malformed, placeOf, spell } from '../refusals';
import { type Converter, copyItems, shifted, swapItems } from '../strided';
import { type Dtype, spellDtype } from './dtype';
import { byteStringConverter, utf32Converter } from './text';

/** Undefined where the bytes can be taken as they are. Throws where the types don't match. */
export function converterFor(dtype: Dtype, layout: Layout, path = ''): Converter | undefined {
  const { size } = dtype;
  if (dtype.kind === 'scalar' && layout.kind === 'scalar' && dtype.name === layout.name) {
    if (!dtype.bigEndian) return undefined;
    return (source, target, count) => swapItems(source, target, count, size);
  }
  if (layout.kind === 'bytes' && layout.size === size && isBytes(dtype)) return undefined;
  if (dtype.kind === 'S' && layout.kind === 'utf8') {
    return layout.size === size ? undefined : byteStringConverter(size, layout.size, path);
  }
  if (dtype.kind === 'U' && layout.kind === 'utf8') {
    return utf32Converter(size / 4, dtype.bigEndian, layout.size, path);
  }
  if (dtype.kind === 'array' && layout.kind === 'array' && dtype.length === layout.length) {
    const convert = converterFor(dtype.element, layout.element, path);
    return convert && arrayConverter(convert, layout.length, dtype.element, layout.element);
  }
  if (dtype.kind === 'struct' && layout.kind === 'struct') {
    return structConverter(dtype, layout, path);
  }
  throw malformed(
    `${placeOf(path)} is ${spellDtype(dtype)} in the file, but ${spell(layout)} in the codec`,
  );
}

function isBytes(dtype: Dtype): boolean {
  if (dtype.kind !== 'array') return dtype.kind === 'S' || dtype.kind === 'V';
  return dtype.element.kind === 'scalar' && dtype.element.name === 'u8';
}

function arrayConverter(convert: Converter, length: number, from: Dtype, to: Layout): Converter {
  // The longer of the two loops goes inside.
  return (source, target, count) => {
    if (count >= length) {
      for (let i = 0; i < length; i++) {
        convert(shifted(source, i * from.size), shifted(target, i * to.size), count);
      }
      return;
    }
    for (let row = 0; row < count; row++) {
      const items = shifted(source, row * source.stride, from.size);
      convert(items, shifted(target, row * target.stride, to.size), length);
    }
  };
}

function structConverter(
  dtype: Dtype & { kind: 'struct' },
  layout: Layout & { kind: 'struct' },
  path: string,
): Converter | undefined {
  const unmatched = new Map(dtype.fields.map((field) => [field.name, field]));
  if (unmatched.size < dtype.fields.length) throw malformed(`${placeOf(path)} repeats a name`);
  let isSame = dtype.size === layout.size;
  const moves = layout.fields.map(({ name, offset, layout: member }) => {
    const field = unmatched.get(name);
    const inner = joinPath(path, name);
    if (!field) throw malformed(`${placeOf(inner)} is in the codec, but not in the file`);
    unmatched.delete(name);
    const convert = converterFor(field.dtype, member, inner);
    isSame &&= convert === undefined && field.offset === offset;
    return { from: field.offset, to: offset, convert: convert ?? copier(member.size) };
  });
  for (const name of unmatched.keys()) {
    throw malformed(`${placeOf(joinPath(path, name))} is in the file, but not in the codec`);
  }
  if (isSame) return undefined;
  return (source, target, count) => {
    for (const { from, to, convert } of moves) {
      convert(shifted(source, from), shifted(target, to), count);
    }
  };
}

function copier(size: number): Converter {
  return (source, target, count) => copyItems(source, target, count, size);
}

import { arrayOf } from '../codec/array-of';
import { type Codec, MAX_NESTING } from '../codec/codec';
import { structsFitting } from '../codec/struct/fitting';
import type { ScalarName } from '../codec/layout';
import { scalarNamed } from '../codec/scalars';
import { codedError, describe, invalidArgument } from '../errors';

interface RefType {
  size: number;
  indirection: number;
  name?: string | undefined;
  /** Only a ref-struct type has fields. */
  fields?: Record<string, { type: RefType; offset: number }>;
  /** Only a ref-array type has an item type and a length. */
  type?: RefType;
  fixedLength?: number;
}

/** What ref-struct's `StructType({ … })` returns. */
export type RefStructType = RefType & Required<Pick<RefType, 'fields'>>;

const PREFIXES: [RegExp, string][] = [
  [/^(float|double)$/, 'f'],
  [/^(int\d*|char|short|long|longlong)$/, 'i'],
  [/^(uint\d*|uchar|ushort|ulong|ulonglong|byte|size_t)$/, 'u'],
];

/**
 * A codec with the same layout as a ref-struct type. Integers of 64 bits are bigints.
 *
 * @example
 * const Point = fromRefStruct<{ x: number; id: number }>(StructType({ x: 'float', id: 'uint32' }));
 */
export function fromRefStruct<T = Record<string, unknown>>(type: RefStructType): Codec<T> {
  if (typeof type?.fields !== 'object' || type.fields === null) {
    throw invalidArgument('type', 'a ref-struct type', type);
  }
  return choicesFor(type, [])[0] as Codec<T>;
}

/**
 * Every codec that has this type's layout. They differ only in alignment, which a ref type doesn't
 * state, so the enclosing struct picks the one that gives its own offsets.
 */
function choicesFor(type: RefType, path: readonly string[]): Codec<unknown>[] {
  const refuse = (reason: string): Error => {
    const part = path.length > 0 ? `The field ${describe(path.join('.'))}` : 'The struct';
    return codedError('ERR_VMA_UNSUPPORTED', `${part} ${reason}`);
  };
  if (path.length > MAX_NESTING) throw refuse('nests too deep');
  const { fields, type: item, fixedLength, name = '' } = type;
  const isPointer = type.indirection > 1 || name === 'CString' || (item && !fixedLength);
  if (isPointer) throw refuse('is a pointer, which means nothing on a card');

  if (item) return choicesFor(item, path).map((codec) => arrayOf(codec, fixedLength as number));
  if (fields) {
    const placed = Object.entries(fields).map(([key, { type: member, offset }]) => {
      const choices = choicesFor(member, [...path, key]);
      return { name: key, offset, size: choices[0].size, choices };
    });
    const fitting = structsFitting(
      placed.sort((a, b) => a.offset - b.offset),
      type.size,
    );
    if (fitting.length === 0) throw refuse("has a layout that is neither C's nor packed");
    return fitting;
  }
  if (name === 'bool') return [scalarNamed('bool')];
  const prefix = PREFIXES.find(([pattern]) => pattern.test(name))?.[1];
  if (!prefix) throw refuse(`has the type ${describe(name)}, which no codec holds`);
  return [scalarNamed(`${prefix}${8 * type.size}` as ScalarName)];
}

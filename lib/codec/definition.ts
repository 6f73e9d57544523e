// What the library knows about each built-in codec, kept out of users' sight.
import { codedError } from '../errors';
import { type Codec, MAX_ELEMENT_BYTES, MAX_NESTING } from './codec';
import { checkWindow } from './memory';

export type ScalarName =
  'i8' | 'u8' | 'i16' | 'u16' | 'i32' | 'u32' | 'i64' | 'u64' | 'f16' | 'f32' | 'f64' | 'bool';

/**
 * Checks and writes as it goes, so a refused value may be partly written. Use it only on memory that
 * is thrown away after a failure.
 */
export type Writer<T> = (view: DataView, offset: number, value: T) => void;

/**
 * Reads and checks all of `value`, then calls `locate(index)`, then writes at the offset which that
 * gave, and returns it. After `locate` no user code runs and nothing throws.
 */
export type Storer<T> = (
  view: DataView,
  locate: (index: number) => number,
  index: number,
  value: T,
) => number;

export interface Member {
  readonly name: string;
  readonly offset: number;
  readonly codec: Codec<unknown>;
}

export type Shape =
  | { readonly kind: 'scalar'; readonly name: ScalarName }
  | { readonly kind: 'struct'; readonly packed: boolean; readonly members: readonly Member[] }
  | { readonly kind: 'array'; readonly element: Codec<unknown>; readonly length: number }
  | { readonly kind: 'bytes' }
  | { readonly kind: 'utf8' };

export interface Definition<T> {
  readonly shape: Shape;
  /** How many structs and arrays lie within one another here. */
  readonly depth: number;
  /** Like `decode`, but a bad view or offset may fail without a code. */
  readonly read: Codec<T>['decode'];
  readonly write: Writer<T>;
  readonly store: Storer<T>;
}

/** What a built-in codec tells other copies of this package, so that they can use it too. */
type Description = Pick<Definition<unknown>, 'shape' | 'depth'>;

/** The key of a codec's Description. Give it a new number if the meaning of a Shape changes. */
const DESCRIPTION = Symbol.for('virtual-multi-array.codec.1');

const definitions = new WeakMap<object, unknown>();

/** Freezes a codec and records it as built in. */
export function define<T, C extends Codec<T>>(codec: C, definition: Definition<T>): C {
  definitions.set(codec, definition);
  const description: Description = { shape: definition.shape, depth: definition.depth };
  return Object.freeze(Object.defineProperty(codec, DESCRIPTION, { value: description }));
}

/** Undefined for a user's own codec, and for one of another copy of this package. */
export function definitionOf<T>(codec: Codec<T>): Definition<T> | undefined {
  return definitions.get(codec) as Definition<T> | undefined;
}

/** Undefined for a user's own codec. Compare shapes, never codecs: each copy has its own `f32`. */
export function shapeOf(codec: Codec<unknown>): Shape | undefined {
  return descriptionOf(codec)?.shape;
}

/** Undefined for anything but a built-in scalar. */
export function scalarNameOf(codec: Codec<unknown>): ScalarName | undefined {
  const shape = shapeOf(codec);
  return shape?.kind === 'scalar' ? shape.name : undefined;
}

/** An inherited description doesn't count: a user's codec may extend a built-in one. */
function descriptionOf(codec: Codec<unknown>): Description | undefined {
  return definitionOf(codec) ?? Object.getOwnPropertyDescriptor(codec, DESCRIPTION)?.value;
}

/** Serves as a Storer's `locate` where the index is the byte offset already. */
export function atOffset(offset: number): number {
  return offset;
}

/** The fastest way to decode, for a caller that has checked the view and the offset. */
export function readerOf<T>(codec: Codec<T>): Codec<T>['decode'] {
  return definitionOf(codec)?.read ?? ((view, offset) => codec.decode(view, offset));
}

/** A codec's public `decode`, which checks the view and the offset only after a failure. */
export function decoderFrom<T>(size: number, read: Codec<T>['decode']): Codec<T>['decode'] {
  return (view, byteOffset) => {
    try {
      return read(view, byteOffset);
    } catch (error) {
      checkWindow(view, byteOffset, size);
      throw error;
    }
  };
}

/** A codec's public `encode`, which also checks the view and the offset. */
export function encoderFrom<T>(size: number, store: Storer<T>): Codec<T>['encode'] {
  return (view, byteOffset, value) => {
    checkWindow(view, byteOffset, size);
    store(view, atOffset, byteOffset, value);
  };
}

/** The depth of a struct or array of these parts, refused past the limit. */
export function depthAround(parts: readonly Codec<unknown>[]): number {
  const deepest = parts.reduce((most, part) => Math.max(most, descriptionOf(part)?.depth ?? 0), 0);
  if (deepest >= MAX_NESTING) {
    throw codedError('ERR_VMA_OUT_OF_RANGE', `Codecs nest at most ${MAX_NESTING} deep`);
  }
  return deepest + 1;
}

export function checkElementSize(what: string, size: number): number {
  if (size <= MAX_ELEMENT_BYTES) return size;
  throw codedError(
    'ERR_VMA_OUT_OF_RANGE',
    `This ${what} takes ${size} bytes; an element takes at most ${MAX_ELEMENT_BYTES} (64 MiB)`,
  );
}

// What the library knows about each built-in codec, kept out of users' sight.
import { inspect } from 'node:util';
import { codedError } from '../errors';
import { type Codec, MAX_ELEMENT_BYTES, MAX_NESTING } from './codec';
import { describeCodec } from './describe/describe';
import { checkWindow } from './memory';
import { DESCRIPTION, type Description, descriptionOf } from './shape';

export { type Member, type ScalarName, scalarNameOf, type Shape, shapeOf } from './shape';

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

export interface Definition<T> extends Description {
  /** Like `decode`, but a bad view or offset may fail without a code. */
  readonly read: Codec<T>['decode'];
  readonly write: Writer<T>;
  readonly store: Storer<T>;
}

const definitions = new WeakMap<object, unknown>();

/** Freezes a codec and records it as built in. */
export function define<T, C extends Codec<T>>(codec: C, definition: Definition<T>): C {
  definitions.set(codec, definition);
  const description: Description = { shape: definition.shape, depth: definition.depth };
  Object.defineProperty(codec, DESCRIPTION, { value: description });
  Object.defineProperty(codec, inspect.custom, { value: inspectCodec });
  return Object.freeze(codec);
}

/** A user's codec that extends a built-in one prints as the object that it is. */
function inspectCodec(this: Codec<unknown>): unknown {
  return descriptionOf(this) ? describeCodec(this) : this;
}

/** Undefined for a user's own codec, and for one of another copy of this package. */
export function definitionOf<T>(codec: Codec<T>): Definition<T> | undefined {
  return definitions.get(codec) as Definition<T> | undefined;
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

import { checkFunction, checkInteger } from '../checks';
import { invalidArgument, outOfRange } from '../errors';

/**
 * Turns values into a fixed number of bytes and back. The built-in codecs use C layout,
 * little-endian. Your own works for storage; it has no layout, so queries and files refuse it.
 *
 * @example
 * const date: Codec<Date> = {
 *   size: 8,
 *   alignment: 8,
 *   decode: (view, at) => new Date(view.getFloat64(at, true)),
 *   encode: (view, at, value) => view.setFloat64(at, value.getTime(), true),
 * };
 */
export interface Codec<T> {
  readonly size: number;
  readonly alignment: number;
  decode(view: DataView, byteOffset: number): T;
  /** Refuses a value that doesn't fit (300 for u8, a missing field) before it writes a byte. */
  encode(view: DataView, byteOffset: number, value: T): void;
}

/** The type of a codec's values: `Infer<typeof particle>`. */
export type Infer<C> = C extends Codec<infer T> ? T : never;

/** A number codec, with the typed array that holds its values. */
export interface Scalar<V, A> extends Codec<V> {
  readonly TypedArray: new (length: number) => A;
}

export const MAX_ELEMENT_BYTES = 64 * 2 ** 20;
export const MAX_NESTING = 32;

/** Accepts a built-in codec, or a user's own whose size and alignment a C type could have. */
export function checkCodec<T>(name: string, value: Codec<T>): Codec<T>;
export function checkCodec(name: string, value: unknown): Codec<unknown>;
export function checkCodec(name: string, value: unknown): Codec<unknown> {
  if (typeof value !== 'object' || value === null || !('decode' in value)) {
    throw invalidArgument(name, 'a codec, such as f32 or struct({ … })', value);
  }
  const codec = value as Codec<unknown>;
  checkFunction(`${name}.decode`, codec.decode);
  checkFunction(`${name}.encode`, codec.encode);
  const size = checkInteger(`${name}.size`, codec.size, 1, MAX_ELEMENT_BYTES);
  const alignment = checkInteger(`${name}.alignment`, codec.alignment, 1, MAX_ELEMENT_BYTES);
  if ((alignment & (alignment - 1)) !== 0 || size % alignment !== 0) {
    const expected = `a power of two that divides the size (${size})`;
    throw outOfRange(`${name}.alignment`, expected, alignment);
  }
  return codec;
}

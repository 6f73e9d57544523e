// What a built-in codec is made of. Other copies of this package can read that too.
import type { Codec } from './codec';

export type ScalarName =
  'i8' | 'u8' | 'i16' | 'u16' | 'i32' | 'u32' | 'i64' | 'u64' | 'f16' | 'f32' | 'f64' | 'bool';

/** What an integer counted in the file that it came from. */
export interface TimeType {
  readonly type: 'date' | 'time' | 'timestamp' | 'duration';
  readonly unit: 'day' | 's' | 'ms' | 'us' | 'ns';
  readonly zone?: string;
}

/** How the file that an enum came from stored it. */
export interface DictionaryType {
  readonly keys: ScalarName;
  readonly isOrdered: boolean;
}

export interface Member {
  readonly name: string;
  readonly offset: number;
  readonly codec: Codec<unknown>;
}

export type LeafShape =
  | { readonly kind: 'scalar'; readonly name: ScalarName; readonly time?: TimeType }
  | { readonly kind: 'bytes' }
  | { readonly kind: 'utf8' }
  | {
      readonly kind: 'enum';
      readonly values: readonly string[];
      readonly dictionary?: DictionaryType;
    };

export type Shape =
  | LeafShape
  | { readonly kind: 'struct'; readonly packed: boolean; readonly members: readonly Member[] }
  | { readonly kind: 'array'; readonly element: Codec<unknown>; readonly length: number }
  | { readonly kind: 'nullable'; readonly value: Codec<unknown> };

export interface Description {
  readonly shape: Shape;
  /** How many structs and arrays lie within one another here. */
  readonly depth: number;
}

/** The key of a codec's Description. Give it a new number if the meaning of a Shape changes. */
export const DESCRIPTION = Symbol.for('virtual-multi-array.codec.1');

/** An inherited description doesn't count: a user's codec may extend a built-in one. */
export function descriptionOf(codec: Codec<unknown>): Description | undefined {
  return Object.hasOwn(codec, DESCRIPTION) ? Reflect.get(codec, DESCRIPTION) : undefined;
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

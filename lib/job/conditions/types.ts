// The types of queries, as users write them.
import type { At, Path } from '../../codec/path';

interface Equality<V> {
  eq?: V;
  ne?: V;
  in?: readonly V[];
  nin?: readonly V[];
}

interface Ordering<V> extends Equality<V> {
  lt?: Exclude<V, null>;
  lte?: Exclude<V, null>;
  gt?: Exclude<V, null>;
  gte?: Exclude<V, null>;
}

/** A value stands for `{ eq: value }`. Operators are ANDed. Text and bytes have no order. */
export type Condition<V> =
  V | ([V] extends [string | Uint8Array | null] ? Equality<V> : Ordering<V>);

interface Connectives<T> {
  $and?: readonly Where<T>[];
  $or?: readonly Where<T>[];
  $not?: Where<T>;
}

/**
 * For a struct, a condition for each of some fields, which are ANDed: `{ 'pos.x': { gt: 0 }, id: 7 }`.
 * For a scalar, the condition stands alone.
 */
export type Where<T> = unknown extends T
  ? NonNullable<unknown>
  : [T] extends [number | bigint | boolean | string | Uint8Array | null]
    ? Condition<T> | Connectives<T>
    : [Path<T>] extends [never]
      ? never
      : { [P in Path<T>]?: Where<At<T, P>> } & Connectives<T>;

export interface Ranked<V> {
  index: number;
  value: V;
}

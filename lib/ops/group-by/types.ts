// The types of groupBy, as users write them.
import type { Cancel, Range } from '../../array/options';
import type { At, Path } from '../../codec/path';
import type { Where } from '../../job/conditions/types';

type Numeric = number | bigint;
type KeyValue = Numeric | boolean | string | Uint8Array;

/** The paths of the fields that hold a V or null. `true` stands for an element that is one itself. */
export type PathTo<T, V> = unknown extends T
  ? string | true
  : [T] extends [V | null]
    ? true
    : { [P in Path<T>]: [At<T, P>] extends [V | null] ? P : never }[Path<T>];

/** A number's bucket is `origin + floor((value - origin) / width) * width`, exact for integers. */
export type Bucket<T> = { width: Numeric; origin?: Numeric; as?: string } & (true extends PathTo<
  T,
  Numeric
>
  ? { field?: Exclude<PathTo<T, Numeric>, true> }
  : { field: PathTo<T, Numeric> });

export type GroupKey<T> = PathTo<T, KeyValue> | Bucket<T>;

interface Operands<T> {
  count: Path<T> | true;
  sum: PathTo<T, Numeric>;
  mean: PathTo<T, Numeric>;
  min: PathTo<T, Numeric | boolean>;
  max: PathTo<T, Numeric | boolean>;
  stddev: PathTo<T, Numeric>;
}

export type AggregateKind = keyof Operands<unknown>;

/** `{ count: path }` leaves out nulls, and `stddev` is the sample's. */
export type Aggregation<T> =
  | 'count'
  | {
      [K in AggregateKind]: Pick<Operands<T>, K> & { [Other in Exclude<AggregateKind, K>]?: never };
    }[AggregateKind];

/** `C` is the names of the result's columns. */
export interface GroupOptions<T, C = string> extends Range, Cancel {
  where?: Where<T>;
  orderBy?: C;
  descending?: boolean;
  limit?: number;
}

type KeysIn<B> = B extends readonly (infer K)[] ? K : B;
type ValueAt<T, P> = P extends string ? At<T, P> : T;
type FieldOf<K> = K extends { field: infer P } ? P : K;

type NameOf<K> = K extends { as: infer N extends string }
  ? N
  : FieldOf<K> extends infer P extends string
    ? P
    : 'value';

/** Without keys there is one row, even for no elements. */
type NullWithoutRows<B> = B extends readonly unknown[] ? ([] extends B ? null : never) : never;

type ResultOf<T, G, Empty> = G extends 'count' | { count: unknown }
  ? number
  : G extends { sum: infer P }
    ? Exclude<ValueAt<T, P>, null>
    : G extends { mean: infer P } | { stddev: infer P }
      ? number | Extract<ValueAt<T, P>, null> | Empty
      : G extends { min: infer P } | { max: infer P }
        ? ValueAt<T, P> | Empty
        : never;

/** The names of the columns that `groupBy(by: B, aggregates: A)` gives. */
export type GroupColumn<B, A> = NameOf<KeysIn<B>> | (keyof A & string);

/** One row of what `groupBy(by: B, aggregates: A)` gives for elements of type T. */
export type Group<T, B, A> = {
  [K in KeysIn<B> as NameOf<K>]: ValueAt<T, FieldOf<K>>;
} & { -readonly [N in keyof A]: ResultOf<T, A[N], NullWithoutRows<B>> } extends infer Row
  ? { [N in keyof Row]: Row[N] }
  : never;

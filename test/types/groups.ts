import {
  type Aggregation,
  arrayOf,
  bool,
  enumOf,
  f32,
  type GroupKey,
  i64,
  type Infer,
  nullable,
  type Records,
  struct,
  u32,
  utf8,
  VirtualMultiArray,
} from 'virtual-multi-array';
import { typeOf } from './expect';

const Trip = struct({
  city: utf8(8),
  kind: enumOf(['taxi', 'bus']),
  at: i64,
  paid: bool,
  tip: nullable(f32),
  pos: struct({ x: f32 }),
  route: arrayOf(f32, 2),
});
type Trip = Infer<typeof Trip>;

const trips = new VirtualMultiArray(Trip, 1);
const words = new VirtualMultiArray(u32, 1);
declare const loaded: VirtualMultiArray<unknown>;

export async function results(key: GroupKey<Trip>, aggregation: Aggregation<Trip>): Promise<void> {
  typeOf(await trips.groupBy('city', { n: 'count' })).is<Records<{ city: string; n: number }>>();
  const keys = await trips.groupBy(
    ['kind', 'tip', { field: 'pos.x', width: 0.5 }, { field: 'at', width: 3600, as: 'hour' }],
    {},
    { orderBy: 'hour', where: { paid: true } },
  );
  typeOf(keys.get(0)).is<{
    kind: 'taxi' | 'bus';
    tip: number | null;
    'pos.x': number;
    hour: bigint;
  }>();

  const aggregates = {
    tips: { count: 'tip' },
    sum: { sum: 'tip' },
    wide: { sum: 'at' },
    mean: { mean: 'at' },
    spread: { stddev: 'tip' },
    any: { max: 'paid' },
  } as const;
  type Sums = { tips: number; sum: number; wide: bigint };
  const [byCity] = await trips.groupBy(['city'], aggregates, { orderBy: 'wide', limit: 1 });
  typeOf<keyof typeof byCity>().is<'city' | keyof typeof aggregates>();
  typeOf<Pick<typeof byCity, keyof Sums>>().is<Sums>();
  typeOf([byCity.mean, byCity.spread, byCity.any] as const).is<
    readonly [number, number | null, boolean]
  >();
  const [total] = await trips.groupBy([], aggregates);
  typeOf<Pick<typeof total, keyof Sums>>().is<Sums>();
  typeOf([total.mean, total.any] as const).is<readonly [number | null, boolean | null]>();

  typeOf((await words.groupBy(true, { top: { max: true } })).get(0)).is<{
    value: number;
    top: number;
  }>();
  typeOf((await words.groupBy({ width: 10 }, {})).get(0)).is<{ value: number }>();
  typeOf((await loaded.groupBy('a', { n: 'count', sum: { sum: 'b' } })).get(0)).is<{
    a: unknown;
    n: number;
    sum: unknown;
  }>();
  await trips.groupBy([key], { any: aggregation });
  typeOf(await trips.countDistinct({ field: 'city' })).is<number>();
}

export async function mistakes(): Promise<void> {
  // @ts-expect-error There is no such field.
  await trips.groupBy('town', {});
  // @ts-expect-error A struct is no key.
  await trips.groupBy('pos', {});
  // @ts-expect-error Nor is an array.
  await trips.groupBy(['city', 'route'], {});
  // @ts-expect-error Text has no buckets.
  await trips.groupBy({ field: 'city', width: 1 }, {});
  // @ts-expect-error A struct's bucket needs a field.
  await trips.groupBy({ width: 1 }, {});
  // @ts-expect-error Text has no sum.
  await trips.groupBy('city', { a: { sum: 'city' } });
  // @ts-expect-error Nor has a struct.
  await trips.groupBy('city', { a: { sum: true } });
  // @ts-expect-error A column has one aggregate.
  await trips.groupBy('city', { a: { min: 'at', max: 'at' } });
  // @ts-expect-error The result has no such column.
  await trips.groupBy('city', { n: 'count' }, { orderBy: 'at' });
  // @ts-expect-error There is no such field.
  await trips.countDistinct({ field: 'town' });
}

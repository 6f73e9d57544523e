// A year of taxi trips, made up on the card.
import {
  type Card,
  enumOf,
  f32,
  type Infer,
  nullable,
  struct,
  u32,
  VirtualMultiArray,
} from 'virtual-multi-array';

export const DAY = 86_400;
const CITIES = ['Oslo', 'Bergen', 'Trondheim', 'Stavanger', 'Tromsø'] as const;

export const Trip = struct({
  /** Seconds since the start of the year. */
  at: u32,
  rider: u32,
  km: f32,
  /** In cents. */
  fare: u32,
  /** Null where the rider paid cash, so that nobody knows. */
  tip: nullable(u32),
  city: enumOf(CITIES),
});
export type Trips = VirtualMultiArray<Infer<typeof Trip>>;

const PRELUDE = `
  float random(long i, uint column) {
    ulong bits = (i * 8 + column) * 0x9E3779B97F4A7C15UL;
    bits = (bits ^ (bits >> 31)) * 0xBF58476D1CE4E5B9UL;
    return (bits >> 40) * 0x1p-24f;
  }`;

/** Products of two draws make small values common: short trips, regular riders, large cities. */
const CODE = `
  trip.at = i * ${365 * DAY} / count;
  trip.rider = random(i, 0) * random(i, 1) * (count / 20);
  trip.city = random(i, 2) * random(i, 3) * ${CITIES.length};
  trip.km = 0.5f + 40 * random(i, 4) * random(i, 5);
  trip.fare = 500 + (180 + 10 * trip.city) * trip.km;
  trip.tip.valid = random(i, 6) < 0.7f;
  trip.tip.value = trip.tip.valid ? trip.fare * random(i, 7) / 5 : 0;`;

export async function randomTrips(count: number, card: Card): Promise<Trips> {
  const trips = new VirtualMultiArray(Trip, count, { cards: [card] });
  await trips.transform(CODE, { as: 'trip', prelude: PRELUDE, params: { count: BigInt(count) } });
  return trips;
}

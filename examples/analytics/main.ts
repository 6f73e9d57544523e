// A dashboard's questions about a year of taxi trips: npm run example:analytics -- [--rows N]
import { figure, findHardware, readOptions, run, secondsOf } from '../common/options';
import { DAY, randomTrips, Trip } from './trips';

const MAX_ROWS = { gpu: 1e9, other: 1e6 };

/** The first call compiles its kernels, so the second is timed. */
async function show<R>(title: string, ask: () => Promise<R>): Promise<R> {
  const answer = await ask();
  console.log(`\n${title}: ${figure((await secondsOf(ask)) * 1e3)} ms`);
  return answer;
}

run(async () => {
  const { card, isGpu, roomBytes } = findHardware();
  // Half of the room is left for the table of riders.
  const fitting = Math.floor(roomBytes / 2 / Trip.size);
  const { rows } = readOptions({ rows: Math.min(fitting, MAX_ROWS[isGpu ? 'gpu' : 'other']) });
  using trips = await randomTrips(rows, card);
  console.log(`${figure(trips.length)} trips`);

  const cities = await show('By city', () =>
    trips.groupBy('city', {
      trips: 'count',
      revenue: { sum: 'fare' },
      knownTips: { count: 'tip' },
      meanTip: { mean: 'tip' },
      longest: { max: 'km' },
    }),
  );
  console.table(cities.toArray());

  const days = await show('The best days in Bergen', () =>
    trips.groupBy(
      { field: 'at', width: DAY, as: 'start' },
      { revenue: { sum: 'fare' } },
      { where: { city: 'Bergen' }, orderBy: 'revenue', descending: true, limit: 3 },
    ),
  );
  console.table(days.toArray().map(({ start, revenue }) => ({ day: 1 + start / DAY, revenue })));

  const regulars = await show('The most frequent riders', () =>
    trips.groupBy('rider', { trips: 'count' }, { orderBy: 'trips', descending: true, limit: 3 }),
  );
  console.table(regulars.toArray());

  console.log(await show('Different riders', () => trips.countDistinct({ field: 'rider' })));
  console.log(
    await show('The median fare, and the 99th percentile', () =>
      trips.quantiles([0.5, 0.99], { field: 'fare' }),
    ),
  );

  const { records } = await show('The longest trips that were paid in cash', () =>
    trips.select({ where: { tip: null }, orderBy: 'km', descending: true, limit: 3 }),
  );
  console.table(records.toArray());
});

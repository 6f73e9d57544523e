const { closing, runNode } = require('../support/helpers');
const { onOneOpenClCard } = require('../support/setups');

const keep = closing();

onOneOpenClCard('the analytics example', ([card]) => {
  test('prints what plain JavaScript finds', async () => {
    const { randomTrips } = require('../../out/js/examples/analytics/trips');
    const trips = [...keep(await randomTrips(3000, card))];
    const { code, stdout } = await runNode(['out/js/examples/analytics/main.js', '--rows', '3000']);
    expect(code).toBe(0);

    const inBergen = trips.filter(({ city }) => city === 'Bergen');
    const revenue = inBergen.reduce((sum, { fare }) => sum + fare, 0);
    const knownTips = inBergen.filter(({ tip }) => tip !== null).length;
    expect(stdout).toMatch(
      new RegExp(`Bergen\\D+${inBergen.length}\\D+${revenue}\\D+${knownTips} `),
    );
    const riders = new Set(trips.map(({ rider }) => rider)).size;
    expect(stdout).toMatch(new RegExp(`Different riders.*\n${riders}\n`));
  });
});

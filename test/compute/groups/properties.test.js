// groupBy and countDistinct on seeded random tables, against plain JavaScript.
const { strictEqual } = require('node:assert');
const { inspect } = require('node:util');
const { coded, seededRandom } = require('../../support/helpers');
const { vma } = require('../../support/rig');
const { REPLAY, SEED } = require('../../support/seed');
const setups = require('../../support/setups');
const oracle = require('./oracle');

const { host, isLong, isSmall, mainCard, onEverySetup } = setups;
const { Overflow, assertRows, groupsOf, randomFields, randomQuestion, randomTable } = oracle;
const LENGTHS = isSmall ? [0, 1, 65, 200] : [0, 1, 2, 255, 257, 1025, 3000];
const ROUNDS = isSmall ? 3 : isLong ? 100 : 25;

async function checkGroups(array, columns, rows, { by, aggregates, options }, choice) {
  const grouping = array.groupBy(by, aggregates, { ...options, ...choice });
  let expected;
  try {
    expected = groupsOf(rows, columns, { by, aggregates, options });
  } catch (error) {
    if (!(error instanceof Overflow)) throw error;
    return expect(grouping).rejects.toEqual(
      coded('OUT_OF_RANGE', /in the column '\w+' doesn't fit/),
    );
  }
  assertRows((await grouping).toArray(), expected, columns, aggregates);
}

async function playRounds(cards, seed) {
  const random = seededRandom(SEED + seed);
  for (let round = 0; round < ROUNDS; round++) {
    const fields = randomFields(random);
    const table = randomTable(fields, random.pick(LENGTHS), random);
    const { length } = table.rows;
    const start = random.pick([0, 0, random.below(length + 1)]);
    const count = random.pick([length - start, random.below(length - start + 1)]);
    const where = random.pick([undefined, { f0: { gte: 1 } }, { f0: { ne: 2 }, f1: { ne: 0 } }]);
    const holds = ({ f0, f1 }) => (where.f1 ? f0 != 2 && f1 != 0 : f0 >= 1);
    const rows = table.rows.slice(start, start + count).filter((row) => !where || holds(row));
    const question = randomQuestion(table, random);
    const { name: field } = random.pick(table.columns);

    const options = { cards, pageSize: random.pick([1, 7, 64]) };
    const array = vma.VirtualMultiArray.from(table.codec, table.records, options);
    try {
      await checkGroups(array, table.columns, rows, question, { start, count, where });
      const values = rows.map((row) => row[field]).filter((value) => value !== null);
      const distinct = await array.countDistinct({ field, start, count, where });
      strictEqual(distinct, new Set(values.map(String)).size);
    } catch (error) {
      const given = inspect({ fields, length, start, count, where, question, field }, { depth: 5 });
      throw new Error(`${REPLAY}\n${given}\n${error.message}`, { cause: error });
    } finally {
      array.close();
    }
  }
}

onEverySetup('random groupings', (cards) => {
  test('give what JavaScript does', () => playRounds(cards, cards.length));
});

test('random groupings give the same on a card and the host together', () =>
  playRounds([host, mainCard], 9));

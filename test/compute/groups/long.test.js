// From 2^22 elements on a card, groupBy gets a program that is built for its keys and aggregates.
const { closing, coded, seededRandom } = require('../../support/helpers');
const { vma } = require('../../support/rig');
const { REPLAY, SEED } = require('../../support/seed');
const { isSmall, onBothPaths, onOneOpenClCard, onRig } = require('../../support/setups');
const { testIf } = require('../../support/system');
const oracle = require('./oracle');

const { VirtualMultiArray, Records } = vma;
const { Overflow, assertRows, groupsOf, randomFields, randomQuestion, randomTable } = oracle;
const keep = closing();
const [PERIOD, PERIODS] = [4099, 1024];

/** The table again and again. */
function repeated({ codec, records }, cards) {
  const bytes = Buffer.alloc(PERIODS * records.bytes.length, records.bytes);
  return keep(VirtualMultiArray.from(codec, new Records(codec, bytes), { cards }));
}

/** A CPU takes seconds to compile each program, and has no fast path here. */
(onRig ? onBothPaths : onOneOpenClCard)('groups of a long array', (cards) => {
  testIf(!isSmall).each(onRig ? [0, 1, 2, 3] : [0])(
    'are what JavaScript finds, round %d',
    async (round) => {
      const random = seededRandom(SEED + round);
      const table = randomTable(randomFields(random, { small: true }), PERIOD, random);
      const question = randomQuestion(table, random);
      const { by, aggregates, options } = question;
      const where = round % 2 === 0 ? undefined : { f0: { gte: 1 } };
      const rows = table.rows.filter(({ f0 }) => !where || f0 >= 1);
      const grouping = repeated(table, cards).groupBy(by, aggregates, { ...options, where });
      try {
        const expected = groupsOf(rows, table.columns, question, PERIODS);
        assertRows((await grouping).toArray(), expected, table.columns, aggregates);
      } catch (cause) {
        if (!(cause instanceof Overflow)) throw new Error(`${REPLAY}\n${cause.message}`, { cause });
        await expect(grouping).rejects.toEqual(coded('OUT_OF_RANGE', /doesn't fit/));
      }
    },
  );
});

// Quantiles and pages of columns with nulls, against DuckDB.
const { duckDb } = require('../io/formats/writers');
const { closing, range, seededRandom } = require('../support/helpers');
const { vma } = require('../support/rig');
const { SEED } = require('../support/seed');
const { onDriver, onEverySetup, onRig } = require('../support/setups');
const { isEmulated, testIf } = require('../support/system');

const { VirtualMultiArray, f64, i32, nullable, struct, u8 } = vma;
const keep = closing();
const Row = struct({ kind: u8, delay: nullable(i32), price: nullable(f64) });
const testWithDuckDb = testIf(!onRig && !onDriver && !isEmulated);

onEverySetup('beside DuckDB', (cards) => {
  const random = seededRandom(SEED);
  const orNull = (value) => (random() < 0.2 ? null : value);
  const rows = range(3000, () => ({
    kind: random.below(4),
    delay: orNull(random.pick([random.below(50), random.below(2 ** 32) - 2 ** 31])),
    price: orNull(1e9 + random()),
  }));
  const values = rows.map((it, i) => `(${i}, ${it.kind}, ${it.delay}::INT, ${it.price}::DOUBLE)`);
  const ask = (query) => duckDb(`WITH t(i, kind, delay, price) AS (VALUES ${values}) ${query}`);
  const make = () => keep(VirtualMultiArray.from(Row, rows, { cards, pageSize: 70 }));
  const where = { kind: { ne: 2 } };

  testWithDuckDb('quantiles are those of quantile_cont', async () => {
    const array = make();
    const fractions = [0, 1, ...range(6, () => random.below(1024) / 1024)];
    const columns = ['delay', 'price'].map(
      (it) => `quantile_cont(${it}, [${fractions}]::DOUBLE[]) ${it}`,
    );
    const [expected] = await ask(`SELECT ${columns} FROM t WHERE kind <> 2`);
    for (const [field, quantiles] of Object.entries(expected)) {
      const found = await array.quantiles(fractions, { field, where });
      expect(found).toEqual(quantiles.map((value) => expect.closeTo(value, 5)));
    }
  });

  testWithDuckDb('a page is that of ORDER BY, LIMIT and OFFSET', async () => {
    const [descending, offset] = [random() < 0.5, random.below(2000)];
    const order = `delay ${descending ? 'DESC' : 'ASC'} NULLS LAST, i`;
    const expected = await ask(
      `SELECT i FROM t WHERE kind <> 2 ORDER BY ${order} LIMIT 600 OFFSET ${offset}`,
    );
    const page = await make().select({ where, orderBy: 'delay', descending, offset, limit: 600 });
    expect(page.indices).toEqual(expected.map(({ i }) => i));
    expect(page.records.toArray()).toEqual(expected.map(({ i }) => rows[i]));
  });
});

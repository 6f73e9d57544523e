// groupBy and countDistinct against DuckDB, which has its own say on nulls, NaN and the order of text.
const { closing, range, seededRandom } = require('../../support/helpers');
const { vma } = require('../../support/rig');
const { REPLAY, SEED } = require('../../support/seed');
const { isSmall, mainCard } = require('../../support/setups');
const { testIf } = require('../../support/system');
const { assertRows, randomTable } = require('./oracle');

const keep = closing();
const FIELDS = { text: 'text?', kind: 'enum', small: 'i16?', large: 'i64', real: 'f64?', u: 'u32' };
const SQL_TYPES = { text: 'VARCHAR', enum: 'VARCHAR', i16: 'SMALLINT', i64: 'BIGINT' };
const AGGREGATES = {
  n: 'count',
  valid: { count: 'small' },
  total: { sum: 'small' },
  mean: { mean: 'small' },
  spread: { stddev: 'near' },
  least: { min: 'large' },
  most: { max: 'small' },
};
const SELECTED = `count(*)::DOUBLE AS n, count(small)::DOUBLE AS valid,
  coalesce(sum(small), 0)::DOUBLE AS total, avg(small) AS mean, stddev_samp(near - 1e9) AS spread,
  min(large) AS least, max(small) AS most`;

/** It has no build for some of the systems that the tests run on. */
function loadDuckDb() {
  try {
    return require('@duckdb/node-api');
  } catch {
    return undefined;
  }
}
const duckdb = loadDuckDb();

function literalOf(value) {
  if (typeof value !== 'string') return value === null ? 'NULL' : `'${value}'`;
  return `decode(unhex('${Buffer.from(value).toString('hex')}'))`;
}

testIf(duckdb && !isSmall)('groups are what DuckDB finds', async () => {
  const random = seededRandom(SEED);
  const table = randomTable(FIELDS, 400, random);
  const near = vma.nullable(vma.f64);
  const columns = [...table.columns, { name: 'near', type: 'f64', codec: near }];
  const rows = table.rows.map((row) => ({ ...row, near: random() < 0.2 ? null : 1e9 + random() }));
  const codec = vma.struct(Object.fromEntries(columns.map((it) => [it.name, it.codec])));
  const array = keep(vma.VirtualMultiArray.from(codec, rows, { cards: [mainCard] }));

  const instance = await duckdb.DuckDBInstance.create();
  const connection = await instance.connect();
  keep({ close: () => [connection, instance].forEach((it) => it.closeSync()) });
  const ask = async (sql) => (await connection.runAndReadAll(sql)).getRowObjects();
  const types = columns.map(({ name, type }) => `${name} ${SQL_TYPES[type] ?? 'DOUBLE'}`);
  const values = rows.map((row) => `(${Object.values(row).map(literalOf)})`);
  await connection.run(`CREATE TABLE t (${types}); INSERT INTO t VALUES ${values}`);

  const bucket = { field: 'small', width: 7, origin: 2, as: 'week' };
  const keysOf = () => ['text', 'kind', 'large', 'real', 'u', bucket].filter(() => random() < 0.3);
  try {
    for (const by of [[], ...range(12, keysOf)]) {
      const keys = by.map((key) =>
        key.as ? '2 + floor((small - 2.0::DOUBLE) / 7) * 7 AS week' : key,
      );
      const order = by.length > 0 ? `ORDER BY ${by.map((key) => key.as ?? key)}` : '';
      const expected = await ask(`SELECT ${[...keys, SELECTED]} FROM t GROUP BY ALL ${order}`);
      const groups = (await array.groupBy(by, AGGREGATES)).toArray();
      const inThisRealm = expected.map((row) => ({ ...row }));
      assertRows(groups, inThisRealm, columns, AGGREGATES);
    }
    for (const field of Object.keys(FIELDS)) {
      const [{ n }] = await ask(`SELECT count(DISTINCT ${field})::DOUBLE AS n FROM t`);
      expect([field, await array.countDistinct({ field })]).toEqual([field, n]);
    }
  } catch (cause) {
    throw new Error(`${REPLAY}\n${cause.message}`, { cause });
  }
});

// Seven questions of the db-benchmark's group-by, beside DuckDB or pyarrow, whose answers ours must equal.
import { strictEqual } from 'node:assert';
import { availableParallelism } from 'node:os';
import {
  type Aggregation,
  f64,
  i32,
  type Records,
  struct,
  utf8,
  type VirtualMultiArray,
} from 'virtual-multi-array';
import type { Bench } from '../../harness/bench';
import { type Measurement, type Row, Skip, type Suite } from '../../harness/suite';
import { timeCall } from '../../harness/timing';
import { DRAW_PRELUDE, numberOfId } from './draws';
import { askPeer } from './peers';
import { columnsFor, type Question, QUESTIONS } from './questions';

type Groups = Records<Record<string, unknown>>;

const ROWS = 1e8;
/** With the scratch memory of the last question, in which nearly every row is a group. */
const BYTES_PER_ROW = 256;
const TOLERANCE = 1e-12;

const Element = struct({
  id1: utf8(8),
  id2: utf8(8),
  id3: utf8(12),
  id4: i32,
  id5: i32,
  id6: i32,
  v1: i32,
  v2: i32,
  v3: f64,
});

const rowsFor = (bench: Bench): number =>
  Math.floor(bench.fit(ROWS * BYTES_PER_ROW) / BYTES_PER_ROW);

async function tableOn(bench: Bench): Promise<VirtualMultiArray<unknown>> {
  const table = bench.array<unknown>(Element, rowsFor(bench));
  const statements = columnsFor(table.length).map(({ name, position, values, digits }) => {
    if (!values) return `x.${name} = (double)draw(i, ${position}) * 100 / 0x1p32;`;
    const number = `draw(i, ${position}) % ${values} + 1`;
    return digits ? `write_id(x.${name}, ${digits}, ${number});` : `x.${name} = ${number};`;
  });
  await table.transform(statements.join('\n'), { prelude: DRAW_PRELUDE });
  return table;
}

function ask(table: VirtualMultiArray<unknown>, question: Question): Promise<Groups> {
  const { by, aggregates, top } = question;
  const named = aggregates.map(([kind, column], n) => [`a${n}`, { [kind]: column }]);
  const options = top ? { orderBy: 'a0', descending: true, limit: top } : {};
  const columns: Record<string, Aggregation<unknown>> = Object.fromEntries(named);
  return table.groupBy(by, columns, options);
}

function verify(groups: Groups, expected: Float64Array): void {
  let at = 0;
  for (const row of groups) {
    for (const value of Object.values(row).map(numberOfId)) {
      const wanted = expected[at++];
      if (!(Math.abs(value - wanted) <= TOLERANCE * wanted)) strictEqual(value, wanted);
    }
  }
  strictEqual(at, expected.length);
}

async function measure(bench: Bench, question: Question): Promise<Measurement> {
  if (bench.card.kind === 'host') throw new Skip('a kernel makes the rows');
  const peer = await askPeer(bench, rowsFor(bench), question);
  if (!peer) throw new Skip('it needs @duckdb/node-api, or a python3 with pyarrow and numpy');
  const table = await tableOn(bench);
  const seconds = await timeCall(() => ask(table, question));
  const groups = await ask(table, question);
  verify(groups, peer.cells);
  return {
    value: seconds * 1e3,
    reference: {
      name: `${peer.engine} on ${availableParallelism()} cores`,
      value: peer.seconds * 1e3,
    },
    detail: `${table.length} rows, ${groups.length} in the result`,
  };
}

function rowOf(question: Question): Row {
  const { number, by, aggregates } = question;
  const keys = by.length > 2 ? `${by.length} keys` : by.join(' and ');
  return {
    id: `db-question-${number}`,
    title: `${number}: ${aggregates.map(([kind]) => kind).join(', ')} by ${keys}`,
    unit: 'ms',
    target: { atMost: 0.1, relative: true },
    measure: (bench) => measure(bench, question),
  };
}

export const dbBenchmark: Suite = {
  id: 'db-benchmark',
  title: "The db-benchmark's group-by",
  extra: 'on request',
  rows: QUESTIONS.map(rowOf),
};

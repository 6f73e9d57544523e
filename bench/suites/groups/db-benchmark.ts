// Seven questions of the db-benchmark's group-by, beside DuckDB or pyarrow, whose answers ours must equal.
import { strictEqual } from 'node:assert';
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
import { type Measurement, Skip, type Suite } from '../../harness/suite';
import { timeCall } from '../../harness/timing';
import { DRAW_PRELUDE, numberOfId } from './draws';
import { askPeer } from './peers';
import { integerColumns, type Question, QUESTIONS } from './questions';

type Groups = Records<Record<string, unknown>>;

const ROWS = 1e8;
/** With the scratch memory of the last question, in which nearly every row is a group. */
const BYTES_PER_ROW = 256;
const TOLERANCE = 1e-12;

const Row = struct({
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
const peerFor = (bench: Bench): ReturnType<typeof askPeer> => askPeer(bench, rowsFor(bench));

async function tableOn(bench: Bench): Promise<VirtualMultiArray<unknown>> {
  const table = bench.array<unknown>(Row, rowsFor(bench));
  const columns = integerColumns(table.length);
  const statements = columns.map(({ name, values, digits }, n) => {
    const number = `draw(i, ${n}) % ${values} + 1`;
    return digits ? `write_id(x.${name}, ${digits}, ${number});` : `x.${name} = ${number};`;
  });
  statements.push(`x.v3 = (double)draw(i, ${columns.length}) * 100 / 0x1p32;`);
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

async function measure(bench: Bench, position: number): Promise<Measurement> {
  if (bench.card.kind === 'host') throw new Skip('a kernel makes the rows');
  const peer = await bench.once(peerFor);
  if (!peer) throw new Skip('it needs @duckdb/node-api, or a python3 with pyarrow and numpy');
  const table = await tableOn(bench);
  const question = QUESTIONS[position];
  const seconds = await timeCall(() => ask(table, question));
  const groups = await ask(table, question);
  verify(groups, peer.answers[position].cells);
  return {
    value: seconds * 1e3,
    reference: { name: peer.name, value: peer.answers[position].seconds * 1e3 },
    detail: `${table.length} rows, ${groups.length} in the result`,
  };
}

export const dbBenchmark: Suite = {
  id: 'db-benchmark',
  title: "The db-benchmark's group-by",
  extra: 'on request',
  rows: QUESTIONS.map(({ number, by, aggregates }, position) => ({
    id: `db-question-${number}`,
    title: `${number}: ${aggregates.map(([kind]) => kind).join(', ')} by ${by.join(', ')}`,
    unit: 'ms',
    target: { atMost: 0.1, relative: true },
    measure: (bench) => measure(bench, position),
  })),
};

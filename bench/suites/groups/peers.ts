// The db-benchmark's questions in DuckDB where it is installed, or else in pyarrow, on all cores. Each
// gets its keys of text as a dictionary, and needn't sort its result or hand it over while it is timed.
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import type { Bench } from '../../harness/bench';
import { secondsOfAsync } from '../../harness/timing';
import { COLUMN_STRIDE, numberOfId, STIRS } from './draws';
import { type Answer, integerColumns, type Question, QUESTIONS } from './questions';

export interface Peer {
  name: string;
  /** For each of the questions. */
  answers: Answer[];
}

/** A peer's time is the best of so many runs, or of as many as begin within the time. */
const RUNS = { most: 3, seconds: 1 };

export async function askPeer(bench: Bench, rows: number): Promise<Peer | undefined> {
  const duckdb = await import('@duckdb/node-api').catch(() => undefined);
  const peer = duckdb ? await askDuckDb(duckdb, rows) : askPyarrow(bench, rows);
  return peer && { ...peer, name: `${peer.name} on ${availableParallelism()} cores` };
}

async function askDuckDb(duckdb: typeof import('@duckdb/node-api'), rows: number): Promise<Peer> {
  const instance = await duckdb.DuckDBInstance.create();
  const connection = await instance.connect();
  try {
    await connection.run(tableStatements(rows));
    const answers: Answer[] = [];
    for (const question of QUESTIONS) {
      const times: number[] = [];
      while (times.length < RUNS.most && times.reduce((a, b) => a + b, 0) < RUNS.seconds) {
        const statement = `CREATE OR REPLACE TABLE answer AS ${queryOf(question)}`;
        times.push(await secondsOfAsync(() => connection.run(statement)));
      }
      const order = question.top ? 'a0 DESC' : question.by.join(', ');
      const result = await connection.runAndReadAll(`FROM answer ORDER BY ${order}`);
      const cells = Float64Array.from(result.getRows().flat(), (it) => Number(numberOfId(it)));
      answers.push({ seconds: Math.min(...times), cells });
    }
    return { name: 'DuckDB', answers };
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

function tableStatements(rows: number): string {
  const columns = integerColumns(rows);
  const macros = STIRS.map(
    ({ shift, factor }, step) =>
      `CREATE MACRO stir${step}(word) AS (xor(word, word >> ${shift}) * ${factor}) & ${2 ** 32 - 1};`,
  );
  const drawOf = (column: number): string =>
    `stir3(stir2(stir1((stir0(i::UBIGINT) + ${column * COLUMN_STRIDE}::UBIGINT) & ${2 ** 32 - 1})))`;
  const types = columns.flatMap(({ name, values, digits }) =>
    digits
      ? `CREATE TYPE ${name}_t AS ENUM (SELECT printf('id%0${digits}d', n) FROM range(1, ${values + 1}) t(n));`
      : [],
  );
  const selected = columns.map(({ name, values, digits }, n) => {
    const number = `(${drawOf(n)} % ${values} + 1)::INTEGER`;
    return `${digits ? `printf('id%0${digits}d', ${number})::${name}_t` : number} AS ${name}`;
  });
  const v3 = `${drawOf(columns.length)}::DOUBLE * 100 / ${2 ** 32} AS v3`;
  const table = `CREATE TABLE x AS SELECT ${selected.join(', ')}, ${v3} FROM range(${rows}) t(i)`;
  return [...macros, ...types, table].join('\n');
}

function queryOf({ by, aggregates, top }: Question): string {
  const columns = [...by, ...aggregates.map(([kind, column], n) => `${kind}(${column}) AS a${n}`)];
  const query = `SELECT ${columns.join(', ')} FROM x GROUP BY ${by.join(', ')}`;
  return top ? `${query} ORDER BY a0 DESC LIMIT ${top}` : query;
}

function askPyarrow(bench: Bench, rows: number): Peer | undefined {
  if (spawnSync('python3', ['-c', 'import numpy, pyarrow']).status !== 0) return undefined;
  const folder = bench.temporaryFolder();
  const task = {
    rows,
    columns: integerColumns(rows),
    STIRS,
    COLUMN_STRIDE,
    QUESTIONS,
    RUNS,
    folder,
  };
  const script = join(__dirname, 'pyarrow_peer.py');
  const output = execFileSync('python3', [script, JSON.stringify(task)], { encoding: 'utf8' });
  const answers = (JSON.parse(output) as number[]).map((seconds, n) => {
    const { buffer } = Uint8Array.from(readFileSync(join(folder, String(n))));
    return { seconds, cells: new Float64Array(buffer) };
  });
  return { name: 'pyarrow', answers };
}

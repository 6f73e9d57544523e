// The db-benchmark's questions in DuckDB where it is installed, or else in pyarrow, on all cores. Each
// gets its keys of text as a dictionary, and needn't sort its result or hand it over while it is timed.
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Bench } from '../../harness/bench';
import { secondsOfAsync } from '../../harness/timing';
import { COLUMN_STRIDE, numberOfId, STIRS } from './draws';
import { type Answer, type Column, columnsFor, type Question } from './questions';

type DuckDb = typeof import('@duckdb/node-api');

/** A peer's time is the best of so many runs, or of as many as begin within the time. */
const RUNS = { most: 3, seconds: 1 };
const WORD_MASK = 2 ** 32 - 1;

/** Undefined where there is no peer. */
export async function askPeer(
  bench: Bench,
  rows: number,
  question: Question,
): Promise<Answer | undefined> {
  const used = [...question.by, ...question.aggregates.map(([, column]) => column)];
  const columns = columnsFor(rows).filter(({ name }) => used.includes(name));
  const duckdb = await import('@duckdb/node-api').catch(() => undefined);
  if (duckdb) return askDuckDb(duckdb, tableStatements(rows, columns), question);
  return askPyarrow(bench, { rows, columns, question });
}

async function askDuckDb(duckdb: DuckDb, table: string, question: Question): Promise<Answer> {
  const instance = await duckdb.DuckDBInstance.create();
  const connection = await instance.connect();
  try {
    await connection.run(table);
    const times: number[] = [];
    while (times.length < RUNS.most && times.reduce((a, b) => a + b, 0) < RUNS.seconds) {
      const statement = `CREATE OR REPLACE TABLE answer AS ${queryOf(question)}`;
      times.push(await secondsOfAsync(() => connection.run(statement)));
    }
    const order = question.top ? 'a0 DESC' : question.by.join(', ');
    const result = await connection.runAndReadAll(`FROM answer ORDER BY ${order}`);
    const cells = Float64Array.from(result.getRows().flat(), (it) => Number(numberOfId(it)));
    return { engine: 'DuckDB', seconds: Math.min(...times), cells };
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

function tableStatements(rows: number, columns: readonly Column[]): string {
  const macros = STIRS.map(
    ({ shift, factor }, step) =>
      `CREATE MACRO stir${step}(word) AS (xor(word, word >> ${shift}) * ${factor}) & ${WORD_MASK};`,
  );
  const dictionaries: string[] = [];
  const joins: string[] = [];
  const selected = columns.map(({ name, position, values, digits }) => {
    const start = `(stir0(i::UBIGINT) + ${position * COLUMN_STRIDE}::UBIGINT) & ${WORD_MASK}`;
    const word = `stir3(stir2(stir1(${start})))`;
    if (!values) return `${word}::DOUBLE * 100 / ${2 ** 32} AS ${name}`;
    const number = `(${word} % ${values} + 1)::INTEGER`;
    if (!digits) return `${number} AS ${name}`;
    const [text, numbers] = [`printf('id%0${digits}d', n)`, `range(1, ${values + 1}) t(n)`];
    dictionaries.push(
      `CREATE TYPE ${name}_t AS ENUM (SELECT ${text} FROM ${numbers});`,
      `CREATE TABLE ${name}s AS SELECT n::INTEGER AS n, ${text}::${name}_t AS ${name} FROM ${numbers};`,
    );
    joins.push(`JOIN ${name}s ON ${name}s.n = ${number}`);
    return name;
  });
  // DuckDB reads a table on all cores, and `range` on one.
  const indices = `CREATE TABLE indices AS FROM range(${rows}) t(i);`;
  const table = `CREATE TABLE x AS SELECT ${selected.join(', ')} FROM indices ${joins.join(' ')}`;
  return [...macros, ...dictionaries, indices, table].join('\n');
}

function queryOf({ by, aggregates, top }: Question): string {
  const columns = [...by, ...aggregates.map(([kind, column], n) => `${kind}(${column}) AS a${n}`)];
  const query = `SELECT ${columns.join(', ')} FROM x GROUP BY ${by.join(', ')}`;
  return top ? `${query} ORDER BY a0 DESC LIMIT ${top}` : query;
}

function askPyarrow(bench: Bench, task: object): Answer | undefined {
  if (!bench.once(hasPyarrow)) return undefined;
  const file = join(bench.temporaryFolder(), 'answer');
  const json = JSON.stringify({ ...task, STIRS, COLUMN_STRIDE, RUNS, file });
  const seconds = Number(execFileSync('python3', [join(__dirname, 'pyarrow_peer.py'), json]));
  const cells = new Float64Array(new Uint8Array(readFileSync(file)).buffer);
  return { engine: 'pyarrow', seconds, cells };
}

function hasPyarrow(): boolean {
  return spawnSync('python3', ['-c', 'import numpy, pyarrow']).status === 0;
}

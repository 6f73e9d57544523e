// The db-benchmark's questions in DuckDB where it is installed, or else in pyarrow, on all cores. Each
// gets its keys of text as a dictionary, and needn't sort its result or hand it over while it is timed.
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Bench } from '../../harness/bench';
import { secondsOfAsync } from '../../harness/timing';
import { COLUMN_STRIDE, STIRS } from './draws';
import { type Answer, type Column, columnsFor, type Question } from './questions';

type DuckDb = typeof import('@duckdb/node-api');

interface Task {
  rows: number;
  /** Those that the question uses. */
  columns: readonly Column[];
  question: Question;
}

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
  if (duckdb) return askDuckDb(duckdb, { rows, columns, question });
  return askPyarrow(bench, { rows, columns, question });
}

async function askDuckDb(duckdb: DuckDb, { rows, columns, question }: Task): Promise<Answer> {
  const instance = await duckdb.DuckDBInstance.create();
  const connection = await instance.connect();
  try {
    await connection.run(tableStatements(rows, columns));
    const times: number[] = [];
    while (times.length < RUNS.most && times.reduce((a, b) => a + b, 0) < RUNS.seconds) {
      const statement = `CREATE OR REPLACE TABLE answer AS ${queryOf(question)}`;
      times.push(await secondsOfAsync(() => connection.run(statement)));
    }
    const order = question.top ? 'a0 DESC' : question.by.join(', ');
    // The client would decode a dictionary anew for every 2,048 rows.
    const texts = columns.filter(({ digits }) => digits).map(({ name }) => name);
    const numbers = texts.map((name) => `substr(${name}::VARCHAR, 3)::INTEGER AS ${name}`);
    const replaced = texts.length > 0 ? `REPLACE (${numbers.join(', ')})` : '';
    const result = await connection.runAndReadAll(
      `SELECT * ${replaced} FROM answer ORDER BY ${order}`,
    );
    const cells = Float64Array.from(result.getRows().flat(), Number);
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
  const numbers = columns.map(({ name, position, values }) => {
    const start = `(stir0(i::UBIGINT) + ${position * COLUMN_STRIDE}::UBIGINT) & ${WORD_MASK}`;
    const word = `stir3(stir2(stir1(${start})))`;
    const number = values
      ? `(${word} % ${values} + 1)::INTEGER`
      : `${word}::DOUBLE * 100 / ${2 ** 32}`;
    return `${number} AS ${name}`;
  });
  const selected = columns.map(({ name, values = 0, digits }) => {
    if (!digits) return name;
    const [text, all] = [`printf('id%0${digits}d', n)`, `range(1, ${values + 1}) t(n)`];
    dictionaries.push(
      `CREATE TYPE ${name}_t AS ENUM (SELECT ${text} FROM ${all});`,
      `CREATE TABLE ${name}s AS SELECT n::INTEGER AS n, ${text}::${name}_t AS text FROM ${all};`,
    );
    joins.push(`JOIN ${name}s ON ${name}s.n = ${name}`);
    return `${name}s.text AS ${name}`;
  });
  // DuckDB reads a table on all cores, and `range` on one.
  const indices = `CREATE TABLE indices AS FROM range(${rows}) t(i);`;
  const drawn = `(SELECT ${numbers.join(', ')} FROM indices)`;
  const table = `CREATE TABLE x AS SELECT ${selected.join(', ')} FROM ${drawn} ${joins.join(' ')}`;
  return [...macros, ...dictionaries, indices, table].join('\n');
}

function queryOf({ by, aggregates, top }: Question): string {
  const columns = [...by, ...aggregates.map(([kind, column], n) => `${kind}(${column}) AS a${n}`)];
  const query = `SELECT ${columns.join(', ')} FROM x GROUP BY ${by.join(', ')}`;
  return top ? `${query} ORDER BY a0 DESC LIMIT ${top}` : query;
}

function askPyarrow(bench: Bench, task: Task): Answer | undefined {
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

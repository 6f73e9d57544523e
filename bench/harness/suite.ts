// Suites of rows, and how they are picked, run and judged. A new suite is one file under suites/,
// listed in suites/index.ts.
import { messageOf, UsageError } from '../internals';
import type { Bench } from './bench';
import type { Reference } from './reference';

export interface Suite {
  id: string;
  title: string;
  /** Not part of a plain run: `--only` has to name it, or for 'report', `--report` adds it. */
  extra?: 'report' | 'on request';
  rows: readonly Row[];
}

export interface Row {
  /** Unique among all suites and rows; `--only` takes it. */
  id: string;
  title: string;
  /** Of the value and of its reference: 'ns', 'GB/s', … */
  unit: string;
  target?: Target;
  /** The row's place on the report's chart of its suite. `bytes` move in the time measured. */
  point?: { series: string; x: number | string; bytes: number };
  /** Throws if the data comes back wrong, and throws `Skip` if the row can't run here. */
  measure(bench: Bench): Measurement | Promise<Measurement>;
}

/** What `--check` asks for: a bound on the value, or with `relative` on its ratio to the reference. */
export type Target = ({ atMost: number } | { atLeast: number }) & { relative?: boolean };

export interface Measurement {
  value: number;
  /** The ceiling or the peer, measured in the same run. */
  reference?: Reference;
  /** The sizes used, and anything else that a reader needs to understand the value. */
  detail?: string;
}

export interface RowResult extends Omit<Row, 'measure'>, Partial<Measurement> {
  suite: string;
  /** 'met' and 'missed' are for `--check`. A row that it can't judge is just 'measured'. */
  status: 'met' | 'missed' | 'measured' | 'skipped' | 'failed';
  ratio?: number;
  /** How long the row took, set-up and checks included. */
  seconds: number;
}

/** Thrown by a row that needs something which this machine lacks. The message says what. */
export class Skip extends Error {}

/** The suites cut down to the rows that `names` picks, by their own id or their suite's. */
export function selectRows(suites: readonly Suite[], names: readonly string[]): Suite[] {
  const known = suites.flatMap((suite) => [suite.id, ...suite.rows.map(({ id }) => id)]);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new UsageError(`No suite or row is named '${unknown}'; see \`vma bench --list\``);
  }
  return suites
    .map((suite) => ({
      ...suite,
      rows: suite.rows.filter(({ id }) => names.includes(id) || names.includes(suite.id)),
    }))
    .filter(({ rows }) => rows.length > 0);
}

/** A row that fails doesn't stop the others. */
export async function* runSuite(suite: Suite, bench: Bench): AsyncGenerator<RowResult> {
  for (const { measure, ...row } of suite.rows) {
    const start = performance.now();
    let outcome: Omit<RowResult, keyof typeof row | 'suite' | 'seconds'>;
    try {
      outcome = judge(await bench.run(row.title, measure), row.target);
    } catch (error) {
      outcome = { status: error instanceof Skip ? 'skipped' : 'failed', detail: messageOf(error) };
    }
    yield { suite: suite.id, ...row, ...outcome, seconds: (performance.now() - start) / 1e3 };
  }
  bench.forget();
}

function judge(
  measurement: Measurement,
  target: Target | undefined,
): Measurement & Pick<RowResult, 'status' | 'ratio'> {
  const { value, reference } = measurement;
  if (!Number.isFinite(value)) throw new Error(`The row measured ${value}`);
  const isComparable = reference && 'value' in reference && reference.value > 0;
  const ratio = isComparable ? value / reference.value : undefined;
  const figure = target?.relative ? ratio : value;
  if (target === undefined || figure === undefined) {
    return { ...measurement, ratio, status: 'measured' };
  }
  const met = 'atMost' in target ? figure <= target.atMost : figure >= target.atLeast;
  return { ...measurement, ratio, status: met ? 'met' : 'missed' };
}

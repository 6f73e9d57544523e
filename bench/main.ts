// What `vma bench` does: picks the rows, runs them, and prints or draws the results.
import { mkdirSync } from 'node:fs';
import { type Card, PcieBandwidthBenchmarker } from 'virtual-multi-array';
import { Bench } from './harness/bench';
import { readResults, type Results } from './harness/results';
import { type RowResult, runSuite, selectRows, type Suite } from './harness/suite';
import {
  type BenchOptions,
  chooseCards,
  describeCard,
  describeSystem,
  type Output,
  table,
  UsageError,
} from './internals';
import { writeReport } from './report/page';
import { formatHeading, formatResult, formatSummary } from './report/print';
import { SUITES } from './suites';

/** Resolves to whether the command succeeded. */
export async function runBenchmark(options: BenchOptions, output: Output): Promise<boolean> {
  const { report, from } = options;
  if (from !== undefined && report === undefined) throw new UsageError('--from needs --report');
  const suites = chooseSuites(options);
  if (options.list) {
    listRows(suites, output);
    return true;
  }

  // Made first, so that a bad path fails before minutes of measuring.
  if (report !== undefined) mkdirSync(report, { recursive: true });
  let results: Results;
  if (from === undefined) {
    const cards = chooseCards(options.card);
    results = await measure(suites, cards[0], options.quick === true, output);
    if (report !== undefined) results.links = new PcieBandwidthBenchmarker({ cards }).measure();
  } else {
    results = readResults(from);
  }
  output.data(results);
  if (report !== undefined) output.text(`Report: ${writeReport(report, results)}`);

  const missed = options.check ? results.rows.filter(({ status }) => status === 'missed') : [];
  if (missed.length > 0) {
    output.text(`These rows fail --check: ${missed.map(({ id }) => id).join(', ')}`);
  }
  return missed.length === 0 && results.rows.every(({ status }) => status !== 'failed');
}

function chooseSuites({ only, list, report }: BenchOptions): readonly Suite[] {
  if (only !== undefined) return selectRows(SUITES, only.split(','));
  if (list) return SUITES;
  return SUITES.filter(
    ({ extra }) => extra === undefined || (extra === 'report' && report !== undefined),
  );
}

function listRows(suites: readonly Suite[], output: Output): void {
  const rows = suites.flatMap((suite) =>
    suite.rows.map(({ id, title }) => ({ suite: suite.id, id, title })),
  );
  output.text(table([['Suite', 'Row', 'Work'], ...rows.map(Object.values)]));
  output.data(rows);
}

async function measure(
  suites: readonly Suite[],
  card: Card,
  quick: boolean,
  output: Output,
): Promise<Results> {
  const system = describeSystem();
  output.text(`Card: ${describeCard(card)}`);
  output.text(`Host: ${system.cpu}, ${system.cores} cores, Node.js ${system.node}`);

  const context = new Bench(card, quick, output);
  const rows: RowResult[] = [];
  for (const suite of suites) {
    output.text(formatHeading(suite));
    for await (const row of runSuite(suite, context)) {
      rows.push(row);
      output.text(formatResult(row));
    }
  }
  output.text(formatSummary(rows));
  return { date: new Date().toISOString(), card, system, quick, rows };
}

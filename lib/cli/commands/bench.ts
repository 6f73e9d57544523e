import { mkdirSync } from 'node:fs';
import { type Card, PcieBandwidthBenchmarker } from '../../index';
import { Bench } from '../bench/bench';
import { type RowResult, runSuite, selectRows, type Suite } from '../bench/harness';
import { formatHeading, formatResult, formatSummary } from '../bench/print';
import { writeReport } from '../bench/report/page';
import { readResults, type Results } from '../bench/results';
import { SUITES } from '../bench/suites';
import { CARD_OPTION, chooseCards, describeCard } from '../cards';
import { defineCommand, UsageError } from '../command';
import { table } from '../format';
import type { Output } from '../output';
import { describeSystem } from '../system';

export const bench = defineCommand({
  name: 'bench',
  summary: "Measure one card's speed beside the driver's ceiling and the alternatives",
  options: {
    only: { value: 'A,B', help: 'Run only these suites or rows' },
    list: { help: 'List the suites and rows, and run nothing' },
    card: CARD_OPTION,
    quick: { help: 'Use tiny sizes: shows that the rows work, not how fast' },
    check: { help: 'Exit with 1 if a target is missed' },
    report: { value: 'DIR', help: 'Also run the sweeps, and write results.json and index.html' },
    from: { value: 'FILE', help: "With --report: draw an earlier run's JSON, and run nothing" },
  },
  async run({ values, output }) {
    const { only, report, from } = values;
    if (from !== undefined && report === undefined) throw new UsageError('--from needs --report');
    const isWanted = ({ extra }: Suite): boolean =>
      values.list || extra === undefined || (extra === 'report' && report !== undefined);
    const suites =
      only === undefined ? SUITES.filter(isWanted) : selectRows(SUITES, only.split(','));
    if (values.list) {
      listRows(suites, output);
      return true;
    }

    // A folder that can't be made should show before the measuring, not after it.
    if (report !== undefined) mkdirSync(report, { recursive: true });
    let results: Results;
    if (from === undefined) {
      const cards = chooseCards(values.card);
      results = await measure(suites, cards[0], values.quick === true, output);
      if (report !== undefined) results.links = new PcieBandwidthBenchmarker({ cards }).measure();
    } else {
      results = readResults(from);
    }
    output.data(results);
    if (report !== undefined) output.text(`Report: ${writeReport(report, results)}`);

    const counts = ({ status }: RowResult): boolean =>
      status === 'failed' || (values.check === true && status === 'missed');
    return !results.rows.some(counts);
  },
});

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
  output.text(`Targets are set for an NVIDIA H100 on PCIe 5${quick ? ', at full size' : ''}.`);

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

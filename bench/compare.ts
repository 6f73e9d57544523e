// Compares two sets of `vma bench --json` runs, row by row:
//   npm run bench:compare -- BEFORE.json... --after AFTER.json... [--best]
// The exit code is 1 if a row got more than 5% worse or lost its figure, and 2 for bad input.
import { parseArgs } from 'node:util';
import { readResults } from './harness/results';
import { median } from './harness/timing';
import { formatNumber, messageOf, table } from './internals';

const USAGE = 'Usage: npm run bench:compare -- BEFORE.json... --after AFTER.json... [--best]';
const TOLERANCE = 0.05;

/** What one side's runs measured for one row. */
interface Samples {
  unit: string;
  values: number[];
  /** Whether the row failed in any of the runs. */
  failed: boolean;
}

interface Comparison {
  id: string;
  /** Before, after and their ratio, as text. */
  cells: string[];
  verdict?: 'worse' | 'lost';
}

function readArguments(): { before: string[]; after: string[]; useBest: boolean } {
  const { values, tokens } = parseArgs({
    options: { after: { type: 'boolean' }, best: { type: 'boolean' } },
    allowPositionals: true,
    tokens: true,
  });
  const before: string[] = [];
  const after: string[] = [];
  let side = before;
  for (const token of tokens) {
    if (token.kind === 'positional') side.push(token.value);
    else if (token.kind === 'option' && token.name === 'after') side = after;
  }
  if (before.length === 0 || after.length === 0) throw new Error(USAGE);
  return { before, after, useBest: values.best === true };
}

/** By the row's id. */
function readSamples(paths: readonly string[]): Map<string, Samples> {
  const byId = new Map<string, Samples>();
  for (const { id, unit, value, status } of paths.flatMap((path) => readResults(path).rows)) {
    const samples = byId.get(id) ?? { unit, values: [], failed: false };
    if (value !== undefined) samples.values.push(value);
    if (status === 'failed') samples.failed = true;
    byId.set(id, samples);
  }
  return byId;
}

/** More is better for a rate, and less for a time or an amount of memory. */
function isRate(unit: string): boolean {
  return unit.endsWith('/s');
}

function figureOf(samples: Samples | undefined, useBest: boolean): number | undefined {
  if (samples === undefined || samples.failed || samples.values.length === 0) return undefined;
  const { unit, values } = samples;
  if (!useBest) return median(values);
  return isRate(unit) ? Math.max(...values) : Math.min(...values);
}

function compareRow(id: string, unit: string, before?: number, after?: number): Comparison {
  const cells = [before, after].map((figure) =>
    figure === undefined ? 'none' : `${formatNumber(figure)} ${unit}`,
  );
  if (before === undefined) return { id, cells };
  if (after === undefined) return { id, cells, verdict: 'lost' };

  cells.push(`${(after / before).toFixed(3)}×`);
  const slowdown = isRate(unit) ? before / after : after / before;
  return { id, cells, verdict: slowdown > 1 + TOLERANCE ? 'worse' : undefined };
}

function compare(
  before: Map<string, Samples>,
  after: Map<string, Samples>,
  useBest: boolean,
): Comparison[] {
  const allRows = new Map([...before, ...after]);
  return Array.from(allRows, ([id, { unit }]) =>
    compareRow(id, unit, figureOf(before.get(id), useBest), figureOf(after.get(id), useBest)),
  );
}

function print(comparisons: readonly Comparison[]): void {
  const idsOf = (wanted: Comparison['verdict']): string => {
    const ids = comparisons.filter(({ verdict }) => verdict === wanted).map(({ id }) => id);
    return ids.length > 0 ? ids.join(', ') : 'none';
  };
  const rows = comparisons.map(({ id, cells }) => [id, ...cells]);
  console.log(table([['Row', 'Before', 'After', 'After / before'], ...rows]));
  console.log(`\nMore than ${TOLERANCE * 100}% worse: ${idsOf('worse')}`);
  console.log(`Failed or missing after: ${idsOf('lost')}`);
}

try {
  const { before, after, useBest } = readArguments();
  const comparisons = compare(readSamples(before), readSamples(after), useBest);
  print(comparisons);
  if (comparisons.some(({ verdict }) => verdict !== undefined)) process.exitCode = 1;
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 2;
}

// Results as text. The columns have fixed widths, so that each row can be printed as it ends.
import type { RowResult, Suite } from '../harness/suite';
import { formatNumber } from '../internals';

const WIDTHS = [46, 12, 32];

function line(cells: readonly string[]): string {
  return cells
    .map((cell, column) => cell.padEnd(WIDTHS[column] ?? 0))
    .join(' ')
    .trimEnd();
}

/** A row's result, reference and ratio. */
export function formatCells(row: RowResult): string[] {
  const { value, unit, reference, ratio, status } = row;
  return [
    value === undefined ? status.toUpperCase() : `${formatNumber(value)} ${unit}`,
    reference && 'value' in reference
      ? `${formatNumber(reference.value)} ${unit} ${reference.name}`
      : '',
    ratio === undefined ? '' : `${formatNumber(ratio)}×`,
  ];
}

export function formatHeading(suite: Suite): string {
  return `\n${line([`${suite.title} [${suite.id}]`, 'Result', 'Beside', 'Ratio'])}`;
}

export function formatResult(row: RowResult): string {
  const main = line([`  ${row.title}`, ...formatCells(row)]);
  return row.detail ? `${main}\n      ${row.detail}` : main;
}

export function formatSummary(rows: readonly RowResult[]): string {
  const outcomes = rows.map(({ value, status }) => (value === undefined ? status : 'measured'));
  const counts = ['measured', 'skipped', 'failed']
    .map((outcome) => ({ outcome, count: outcomes.filter((other) => other === outcome).length }))
    .filter(({ count }) => count > 0)
    .map(({ outcome, count }) => `${count} ${outcome}`);
  const seconds = rows.reduce((total, row) => total + row.seconds, 0);
  const gaps = rows.flatMap(({ reference }) =>
    reference && 'missing' in reference
      ? [`Some rows have nothing beside them: ${reference.missing}.`]
      : [],
  );
  return ['', ...new Set(gaps), `${counts.join(', ')}, in ${formatNumber(seconds)} s`].join('\n');
}

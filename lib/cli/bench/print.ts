// Results as text. The columns have fixed widths, so that each row can be printed as it ends.
import { formatNumber } from '../format';
import type { RowResult, Suite } from './harness';

const WIDTHS = [46, 12, 32, 7, 11];

function line(cells: readonly string[]): string {
  return cells
    .map((cell, column) => cell.padEnd(WIDTHS[column] ?? 0))
    .join(' ')
    .trimEnd();
}

export function formatTarget({ target, unit }: RowResult): string {
  if (target === undefined) return '';
  const [sign, bound] = 'atMost' in target ? ['≤', target.atMost] : ['≥', target.atLeast];
  return `${sign} ${formatNumber(bound)}${target.relative ? '×' : ` ${unit}`}`;
}

/** A row's result, reference, ratio, target and verdict. */
export function formatCells(row: RowResult): string[] {
  const { value, unit, reference, ratio, status } = row;
  return [
    value === undefined ? '' : `${formatNumber(value)} ${unit}`,
    reference && 'value' in reference
      ? `${formatNumber(reference.value)} ${unit} ${reference.name}`
      : '',
    ratio === undefined ? '' : `${formatNumber(ratio)}×`,
    formatTarget(row),
    status === 'measured' ? '' : status === 'met' ? status : status.toUpperCase(),
  ];
}

export function formatHeading(suite: Suite): string {
  return `\n${line([`${suite.title} [${suite.id}]`, 'Result', 'Beside', 'Ratio', 'Target'])}`;
}

export function formatResult(row: RowResult): string {
  const main = line([`  ${row.title}`, ...formatCells(row)]);
  return row.detail ? `${main}\n      ${row.detail}` : main;
}

export function formatSummary(rows: readonly RowResult[]): string {
  const counts = (['met', 'missed', 'measured', 'skipped', 'failed'] as const)
    .map((status) => ({ status, count: rows.filter((row) => row.status === status).length }))
    .filter(({ count }) => count > 0)
    .map(({ status, count }) => `${count} ${status === 'measured' ? 'not judged' : status}`);
  const seconds = rows.reduce((total, row) => total + row.seconds, 0);
  const gaps = rows.flatMap(({ reference }) =>
    reference && 'missing' in reference ? [`Some rows stand alone: ${reference.missing}.`] : [],
  );
  return ['', ...new Set(gaps), `${counts.join(', ')}, in ${formatNumber(seconds)} s`].join('\n');
}

// The report: results.json, and one HTML page that needs nothing else.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Results } from '../harness/results';
import type { RowResult } from '../harness/suite';
import { describeCard } from '../internals';
import { SUITES } from '../suites';
import { type Chart, chartsOf } from './charts';
import { formatCells, formatSummary } from './print';

/** Returns the page's path. */
export function writeReport(folder: string, results: Results): string {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'results.json'), `${JSON.stringify(results, null, 2)}\n`);
  const path = join(folder, 'index.html');
  writeFileSync(path, renderPage(results));
  return path;
}

function escape(text: string): string {
  return String(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** The build puts Chart.js beside this file. Its link to a missing source map is removed. */
function asset(name: string): string {
  return readFileSync(join(__dirname, name), 'utf8').replace(/^\/\/# sourceMappingURL=.*/m, '');
}

function renderPage(results: Results): string {
  const { card, system, date, quick, rows } = results;
  const charts = chartsOf(results);
  const host = `${system.cpu}, ${system.cores} cores, ${system.platform}, Node.js ${system.node}`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>virtual-multi-array on ${escape(card.name)}</title>
<style>${asset('style.css')}</style>
</head>
<body>
<h1>virtual-multi-array ${escape(system.version)} on ${escape(card.name)}</h1>
<p>${escape(describeCard(card))}<br>${escape(host)}<br>${escape(date)}</p>
${quick ? '<p class="warning">A --quick run: the sizes are too small for these figures to mean much.</p>' : ''}
<p>${escape(formatSummary(rows))}. Each figure was measured on random data and verified, and each
ceiling in the same run. Writes include <code>flush()</code>.</p>
<div class="charts">
${charts.map((chart) => renderFigure(chart, card.name)).join('\n')}
</div>
<h2>All figures</h2>
<div class="table"><table>
<thead><tr><th>Work<th>Result<th>Beside<th>Ratio</thead>
${[...new Set(rows.map(({ suite }) => suite))].map((suite) => renderSuite(suite, rows)).join('\n')}
</table></div>
<script type="application/json" id="chart-data">${JSON.stringify(charts).replaceAll('<', '\\u003c')}</script>
<script>${asset('chart.umd.min.js')}</script>
<script>${asset('draw.js')}</script>
</body>
</html>
`;
}

function renderFigure({ id, title, valueAxis }: Chart, device: string): string {
  const better = valueAxis === 'GB/s' ? 'higher' : 'lower';
  return `<figure id="${id}">
<figcaption><a href="#${id}">${escape(title)}</a><small>${escape(device)}; ${better} is better</small></figcaption>
<div class="plot"><canvas role="img" aria-label="${escape(title)}"></canvas></div>
</figure>`;
}

function renderSuite(suite: string, rows: readonly RowResult[]): string {
  const title = SUITES.find(({ id }) => id === suite)?.title ?? suite;
  const body = rows.filter((row) => row.suite === suite).map(renderRow);
  return `<tbody><tr><th colspan="4">${escape(title)}\n${body.join('\n')}</tbody>`;
}

function renderRow(row: RowResult): string {
  const detail = row.detail ? `<small>${escape(row.detail)}</small>` : '';
  const cells = formatCells(row).map((cell) => `<td>${escape(cell)}`);
  const start = row.status === 'failed' ? '<tr class="failed">' : '<tr>';
  return `${start}<td>${escape(row.title)}${detail}${cells.join('')}`;
}

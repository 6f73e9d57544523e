// A page of line charts, drawn by Chart.js.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export interface Chart {
  id: string;
  title: string;
  axis: string;
  labels: string[];
  /** Steps a second, by series. */
  series: Record<string, (number | null)[]>;
}

const COLOURS = ['#0072b2', '#56b4e9', '#d55e00', '#e69f00', '#009e73'];

function configOf({ title, axis, labels, series }: Chart): object {
  const datasets = Object.entries(series).map(([label, data], n) => {
    return { label, data, borderColor: COLOURS[n], backgroundColor: COLOURS[n] };
  });
  const named = (text: string): object => ({ display: true, text });
  const y = { type: 'logarithmic', title: named('steps a second (logarithmic)') };
  return {
    type: 'line',
    data: { labels, datasets },
    options: {
      animation: false,
      aspectRatio: 2,
      plugins: { title: named(title), legend: { position: 'bottom' } },
      scales: { x: { title: named(axis) }, y },
    },
  };
}

/** With `#id` after its address, the page shows one chart alone. */
export function writeCharts(path: string, charts: Chart[]): void {
  const library = join(dirname(require.resolve('chart.js')), 'chart.umd.min.js');
  const configs = charts.map((chart) => [chart.id, configOf(chart)]);
  const page = `<!doctype html>
<meta charset="utf-8">
<title>Boids</title>
<style>div { max-width: 800px } body:has(:target) div:not(:target) { display: none }</style>
${charts.map(({ id }) => `<div id="${id}"><canvas></canvas></div>`).join('\n')}
<script>${readFileSync(library, 'utf8')}</script>
<script>
for (const [id, config] of ${JSON.stringify(configs).replaceAll('<', '\\u003c')}) {
  new Chart(document.getElementById(id).firstChild, config);
}
</script>
`;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, page);
  console.log(`Charts: ${path}`);
}

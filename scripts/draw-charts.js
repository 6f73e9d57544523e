// Redraws the docs' charts with Chromium: node scripts/draw-charts.js PAGE.html CHART_ID...
// The pages come from `vma bench --report` and from the boids example's --charts.
const { execFileSync } = require('node:child_process');
const { join } = require('node:path');
const { pathToFileURL } = require('node:url');

const [page, ...ids] = process.argv.slice(2);
const FLAGS = [
  '--headless',
  '--no-sandbox',
  '--disable-gpu',
  '--disable-background-networking',
  '--disable-component-update',
  '--hide-scrollbars',
  '--window-size=820,420',
];

for (const id of ids) {
  const image = join(__dirname, '..', 'docs', 'charts', `${id}.png`);
  const args = [...FLAGS, `--screenshot=${image}`, `${pathToFileURL(page)}#${id}`];
  execFileSync(process.env.CHROMIUM ?? 'chromium', args, { stdio: 'ignore' });
}

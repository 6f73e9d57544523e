// Copies the files that tsc leaves behind (kernel sources and the like) to where it put the rest.
const { cpSync } = require('node:fs');
const { dirname, join } = require('node:path');

const root = join(__dirname, '..');
const isAsset = (path) => !path.endsWith('.ts');
cpSync(join(root, 'lib'), join(root, 'dist'), { recursive: true, filter: isAsset });
cpSync(join(root, 'examples'), join(root, 'out/js/examples'), { recursive: true, filter: isAsset });

const reportFolder = join(root, 'dist', 'bench', 'report');
cpSync(join(root, 'bench', 'report'), reportFolder, { recursive: true, filter: isAsset });

// The benchmark's report carries its own copy, so that Chart.js is no dependency at run time.
const chartFolder = join(dirname(require.resolve('chart.js')), '..');
cpSync(join(chartFolder, 'dist', 'chart.umd.min.js'), join(reportFolder, 'chart.umd.min.js'));
cpSync(join(chartFolder, 'LICENSE.md'), join(reportFolder, 'chart.LICENSE.md'));

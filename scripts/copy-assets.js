// Puts the files that tsc leaves behind, such as kernels, where it put the rest.
const { cpSync, readdirSync, mkdirSync, readFileSync, writeFileSync } = require('node:fs');
const { dirname, join } = require('node:path');

const root = join(__dirname, '..');
const isAsset = (path) => !path.endsWith('.ts');

// The library imports each kernel file as a module, so it reads no files and bundlers can follow it.
for (const name of readdirSync(join(root, 'lib'), { recursive: true })) {
  if (!name.endsWith('.cl')) continue;
  const text = readFileSync(join(root, 'lib', name), 'utf8');
  const target = join(root, 'dist', `${name}.js`);
  mkdirSync(dirname(target), { recursive: true });
  writeFileSync(target, `module.exports = ${JSON.stringify(text)};\n`);
}

// `vma build` takes it from here.
cpSync(join(root, 'binding.gyp'), join(root, 'dist', 'binding.gyp'));

cpSync(join(root, 'examples'), join(root, 'out/js/examples'), { recursive: true, filter: isAsset });

const peer = join('bench', 'suites', 'groups', 'pyarrow_peer.py');
cpSync(join(root, peer), join(root, 'dist', peer));

const reportFolder = join(root, 'dist', 'bench', 'report');
cpSync(join(root, 'bench', 'report'), reportFolder, { recursive: true, filter: isAsset });

// The benchmark's report carries its own copy, so that Chart.js is no dependency at run time.
const chartFolder = join(dirname(require.resolve('chart.js')), '..');
cpSync(join(chartFolder, 'dist', 'chart.umd.min.js'), join(reportFolder, 'chart.umd.min.js'));
cpSync(join(chartFolder, 'LICENSE.md'), join(reportFolder, 'chart.LICENSE.md'));

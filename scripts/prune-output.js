// Removes the built files whose source was moved or deleted, which tsc would leave for ever.
const { existsSync, readdirSync, rmSync } = require('node:fs');
const { join } = require('node:path');

const root = join(__dirname, '..');

function hasSource(sourceFolder, name) {
  const names = [name, name.replace(/\.(d\.ts|js)$/, '.ts'), name.replace(/\.cl\.js$/, '.cl')];
  return names.some((it) => existsSync(join(sourceFolder, it)));
}

/** Names that begin with a dot are the build's own notes. */
function prune(outputFolder, sourceFolder, spared = []) {
  for (const entry of readdirSync(outputFolder, { withFileTypes: true })) {
    if (entry.name.startsWith('.') || spared.includes(entry.name)) continue;
    const path = join(outputFolder, entry.name);
    if (!hasSource(sourceFolder, entry.name)) rmSync(path, { recursive: true });
    else if (entry.isDirectory()) prune(path, join(sourceFolder, entry.name));
  }
}

prune(join(root, 'dist'), join(root, 'lib'), ['bench']);
prune(join(root, 'dist', 'bench'), join(root, 'bench'));
prune(join(root, 'out', 'js'), root);

// Tells whether the build is that of the present sources, by their contents: it needs no compiler,
// and file times don't survive a copy to another machine. As a program, it stamps a finished build.
const { createHash } = require('node:crypto');
const fs = require('node:fs');
const { join } = require('node:path');

const root = join(__dirname, '..');
const STAMP = join(root, 'build', 'stamp.json');

/** Leaves out what editors and programs drop beside the sources. */
const EXTENSIONS = /\.(ts|js|json|css|cl|cpp|h|txt|gyp|node)$/;
/** The outputs are here too, so that a part of another build is noticed. */
const PATHS = [
  'lib',
  'native',
  'examples',
  'bench',
  'test/native',
  'binding.gyp',
  'tsconfig.json',
  'tsconfig.bench.json',
  'tsconfig.programs.json',
  'dist',
  'out/js',
  'build/Release/vma.node',
  'build/Release/vma_test.node',
];

function filesAt(path) {
  const stats = fs.statSync(join(root, path), { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats && EXTENSIONS.test(path) ? [path] : [];
  return fs.readdirSync(join(root, path)).flatMap((name) => filesAt(`${path}/${name}`));
}

function digests() {
  const digestOf = (path) => createHash('sha256').update(fs.readFileSync(join(root, path)));
  return Object.fromEntries(PATHS.flatMap(filesAt).map((it) => [it, digestOf(it).digest('hex')]));
}

/** Says why the build is stale. Gives nothing if every file is as `npm run build` left it. */
function staleness() {
  if (!fs.existsSync(STAMP)) return 'there is no finished build';
  const [then, now] = [JSON.parse(fs.readFileSync(STAMP, 'utf8')), digests()];
  const changed = Object.keys({ ...then, ...now }).find((path) => then[path] !== now[path]);
  return changed && `${changed} has changed since the last build`;
}

if (require.main === module) fs.writeFileSync(STAMP, JSON.stringify(digests()));
module.exports = { staleness };

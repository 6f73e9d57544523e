// Loads the package in a bare `vm` context, as some test runners do, uses it from outside with this
// realm's objects, and prints what it finds. Its argument is a folder for files.
const { readFileSync } = require('node:fs');
const { createRequire } = require('node:module');
const { dirname, join } = require('node:path');
const { buffer } = require('node:stream/consumers');
const { pathToFileURL } = require('node:url');
const vm = require('node:vm');

const timers = { setTimeout, clearTimeout, setImmediate, queueMicrotask };
const context = vm.createContext({ ...timers, process, Buffer, AbortController, performance });
const modules = new Map();

function requireInContext(filename) {
  if (!modules.has(filename)) {
    const module = { exports: {} };
    modules.set(filename, module);
    const outer = createRequire(filename);
    const inner = (name) =>
      name.startsWith('.') ? requireInContext(outer.resolve(name)) : outer(name);
    const source = `(module, exports, require, __dirname) => {${readFileSync(filename, 'utf8')}\n}`;
    vm.runInContext(source, context, { filename })(
      module,
      module.exports,
      inner,
      dirname(filename),
    );
  }
  return modules.get(filename).exports;
}

async function main() {
  // This entry comes first, since it loads the array's class without the main entry.
  const { loadArrow, saveArrow } = requireInContext(require.resolve('../../dist/io/arrow'));
  const vma = requireInContext(require.resolve('../../dist'));
  const { signal } = new AbortController();
  const url = pathToFileURL(join(process.argv[2], 'data'));
  const codeOf = (promise) => promise.catch((error) => error.code ?? error);

  const array = vma.VirtualMultiArray.from(vma.f32, Float32Array.of(3, 1, 2));
  const pinned = array.allocate(1);
  const found = { sum: await array.sum({ signal }) };
  await array.sort();
  await vma.saveNpy(array, url, { signal });
  found.npy = [...(await vma.loadNpy(url, { signal }))];
  await saveArrow(array, url, { signal });
  found.arrow = [...(await loadArrow(url, { signal, codec: vma.f32 }))];
  found.streamed = (await buffer(vma.createReadStream(array))).length;
  found.aborted = await codeOf(vma.loadNpy(url, { signal: AbortSignal.abort('stop') }));
  found.strayKeys = [array, pinned].filter((object) => 'undefined' in object).length;
  pinned[Symbol.dispose]();
  await array[Symbol.asyncDispose]();
  found.disposed = await codeOf(array.getAsync(0));
  console.log(JSON.stringify(found));
}

main();

// Puts the addon that CMake built through each group of its functions, on the host card.
//   node cmake-addon.js PATH
const assert = require('node:assert');
const { resolve } = require('node:path');
const { substituteAddon } = require('../../dist/native');

process.env.VMA_DEVICE = 'host';
substituteAddon(require(resolve(process.argv[2])));
const { VirtualMultiArray, profile, u32 } = require('../../dist');

async function main() {
  const array = new VirtualMultiArray(u32, 100_000, { shared: true, cacheBytes: 2 ** 14 });
  const other = VirtualMultiArray.attach(u32, array.share());
  for (let i = 0; i < array.length; i++) array.set(i, array.length - i);
  await profile(() => other.sort());
  const kept = await array.filter({ in: [1, 5] });
  assert.deepStrictEqual([...kept.read(0, 2, kept.allocate(2))], [1, 5]);

  const pending = [other.updateAsync(7, (value) => value + 1), other.readAsync(0, 9)];
  other.close();
  await Promise.allSettled(pending);
  assert.strictEqual(await array.getAsync(7), 9);
  console.log('The addon from cmake-js works');
}

main();

// Several cards, SIMULATED: host memory behind links that are slowed on purpose, by the tests' own
// addon. It shows how the library shares work out, and nothing about any real card.
//   npm run bench:simulated
import { randomFillSync } from 'node:crypto';
import { createRequire } from 'node:module';
import type * as Library from 'virtual-multi-array';

type Card = Library.Card;
type MemMult = Library.ArrayOptions['memMult'];

interface Rig {
  vma: typeof Library;
  realCards(kind: Card['kind']): Card[];
  rig(real: Card, link: { bytesPerSecond: number; latencyMicros: number }): Card;
}

const root = require.resolve('virtual-multi-array/package.json');
const { vma, realCards, rig } = createRequire(root)('./test/support/rig') as Rig;

const LOPSIDED = [1.6e9, 3.0e9, 1.4e9];
const EQUAL_RATE = 1.4e9;
const BULK_BYTES = 2 ** 28;
const SAMPLES = 5;

function cardsWith(rates: number[]): Card[] {
  const [host] = realCards('host');
  return rates.map((bytesPerSecond) => rig(host, { bytesPerSecond, latencyMicros: 15 }));
}

function medianSeconds(work: () => void): number {
  const times = Array.from({ length: SAMPLES + 1 }, () => {
    const start = performance.now();
    work();
    return (performance.now() - start) / 1e3;
  });
  return times.slice(1).sort((a, b) => a - b)[SAMPLES >> 1];
}

const words = randomFillSync(new Uint32Array(BULK_BYTES / 4));

function expectEqual(actual: Uint8Array, expected: Uint32Array): void {
  const bytes = new vma.Records(vma.u32, expected).bytes;
  if (Buffer.compare(actual, bytes) !== 0) throw new Error('Wrong data came back');
}

function reportBulk(title: string, cards: Card[], memMult: MemMult, linkSum: number): void {
  using array = vma.VirtualMultiArray.from(vma.u32, words, { cards, memMult });
  using into = array.allocate(array.length);
  const rate = BULK_BYTES / medianSeconds(() => array.read(0, array.length, into));
  expectEqual(into.bytes, words);
  const share = `${((100 * rate) / linkSum).toFixed(0)}% of the links' sum`;
  console.log(`  ${title} [${array.memMult}]: ${(rate / 1e9).toFixed(2)} GB/s, ${share}`);
}

/** Gathers every `stride`-th page, from the first that lies on the slowest card. */
function reportStrides(cards: Card[], memMult: number[]): void {
  const PAGE_WORDS = 2 ** 14;
  const codec = vma.arrayOf(vma.u32, PAGE_WORDS);
  using array = vma.VirtualMultiArray.from(codec, words, { cards, memMult, pageSize: 1 });
  let first = 0;
  while (array.locate(first).card !== LOPSIDED.indexOf(Math.min(...LOPSIDED))) first++;

  const rates = [1, 2, 4, 8, 10].map((stride) => {
    const indices = Array.from({ length: 400 }, (_, step) => first + step * stride);
    using into = array.allocate(indices.length);
    const seconds = medianSeconds(() => array.getMany(indices, into));
    indices.forEach((index, at) => {
      const page = words.subarray(index * PAGE_WORDS, (index + 1) * PAGE_WORDS);
      expectEqual(into.subarray(at, at + 1).bytes, page);
    });
    return `stride ${stride}: ${(into.bytes.length / seconds / 1e9).toFixed(2)}`;
  });
  console.log(`  [${memMult}] ${rates.join(', ')} GB/s`);
}

const lopsided = cardsWith(LOPSIDED);
const sum = LOPSIDED.reduce((a, b) => a + b);
console.log('Simulated links of 1.6, 3.0 and 1.4 GB/s, 15 µs each. Bulk reads:');
reportBulk('equal shares', lopsided, [1, 1, 1], sum);
reportBulk("'bandwidth'", lopsided, 'bandwidth', sum);

console.log('Strided reads of 64 KiB pages, with 8 channels and with a prime number:');
reportStrides(lopsided, [2, 4, 2]);
reportStrides(lopsided, vma.primeChannelCounts([2, 4, 2]));

console.log('Simulated equal cards of 1.4 GB/s. Bulk reads:');
const equal = cardsWith(Array(8).fill(EQUAL_RATE));
for (const count of [1, 2, 4, 8]) {
  reportBulk(`${count} cards`, equal.slice(0, count), 'vram', count * EQUAL_RATE);
}

// Channel counts and settings, on simulated links.
const { closing, coded, range } = require('../support/helpers');
const { rig, vma } = require('../support/rig');
const { host } = require('../support/setups');

const { PcieBandwidthBenchmarker, VirtualMultiArray, f64, primeChannelCounts, tune, u8 } = vma;
const keep = closing();

// So slow that the machine's own noise can't change which is the fastest.
const cards = [20e6, 60e6, 20e6].map((rate) =>
  rig(host, { bytesPerSecond: rate, latencyMicros: 15 }),
);

test('the benchmarker measures each link, and gives channels in proportion', () => {
  const benchmarker = new PcieBandwidthBenchmarker({ cards, megabytesPerCard: 1 });
  const links = benchmarker.measure();
  expect(links.map(({ card }) => card)).toEqual(cards);
  expect(links[0].readBytesPerSecond).toBeLessThanOrEqual(20e6);
  expect(links[1].writeBytesPerSecond).toBeLessThanOrEqual(60e6);
  expect(links[2].latencyMicros).toBeGreaterThanOrEqual(15);
  expect(benchmarker.bestBandwidth(1)).toEqual([1, 3, 1]);
  expect(() => benchmarker.bestBandwidth(0)).toThrow(coded('OUT_OF_RANGE', /minimumChannels/));
});

test("memMult: 'bandwidth' gives the faster card more of the pages", () => {
  const uneven = [200e6, 800e6].map((bytesPerSecond) => rig(host, { bytesPerSecond }));
  const { memMult } = keep(new VirtualMultiArray(u8, 10, { cards: uneven, memMult: 'bandwidth' }));
  expect(memMult[1]).toBeGreaterThan(2 * memMult[0]);
});

test('with a prime total, every stride that is no multiple of it visits all channels evenly', () => {
  const memMult = primeChannelCounts([3, 6, 3]);
  const prime = memMult.reduce((a, b) => a + b);
  const array = keep(new VirtualMultiArray(u8, 10_000, { cards, memMult, pageSize: 1 }));
  for (const stride of range(40).filter((it) => it % prime !== 0)) {
    const channels = range(prime, (step) => array.locate(1 + step * stride).channel);
    expect(channels.sort((a, b) => a - b)).toEqual(range(prime));
  }
});

test('tune finds small pages for random access on a slow link, within the budget', async () => {
  const cacheBytes = 2 ** 18;
  const options = await tune(f64, 2 ** 22, { pattern: 'random', cards: [cards[0]], cacheBytes });
  expect(options.pageSize * f64.size).toBeLessThanOrEqual(2048);
  expect(keep(new VirtualMultiArray(f64, 2 ** 22, options)).stats().cacheBytes).toBeLessThanOrEqual(
    cacheBytes,
  );
});

test.each([
  [{ pattern: 'zigzag' }, 'INVALID_ARG', /pattern/],
  [{ pattern: { stride: 0 } }, 'OUT_OF_RANGE', /stride/],
  [{ pattern: 'random', cacheBytes: 4 }, 'OUT_OF_RANGE', /cacheBytes/],
])('tune refuses %j', (options, code, message) =>
  expect(tune(f64, 100, { cards: [host], ...options })).rejects.toEqual(coded(code, message)),
);

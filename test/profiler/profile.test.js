const { readFileSync } = require('node:fs');
const { closing, temporaryFolder } = require('../support/helpers');
const { vma } = require('../support/rig');
const { host, mainCard, onOneOpenClCard } = require('../support/setups');

const { VirtualMultiArray, f32, profile, u32 } = vma;
const keep = closing();
const pathOf = temporaryFolder();

onOneOpenClCard('profile', (cards) => {
  test('counts kernels, copies and hits, of its own work alone', async () => {
    const array = keep(new VirtualMultiArray(u32, 100_000, { cards, pageSize: 1000 }));
    await array.transform('x = i;');
    const found = await profile(async () => {
      await array.transform('x = i;');
      await array.transform('x = i;');
      array.write(0, new Uint32Array(500));
      return [1, 2, 3, 4].map((index) => array.get(50_000 + index));
    });
    expect(found).toMatchObject({
      result: [50_001, 50_002, 50_003, 50_004],
      cache: { hits: 3, misses: 1, hitRatio: 0.75 },
      kernels: [{ name: 'vma_transform', card: 0, calls: 2 }],
      cards: [{ name: cards[0].name, upload: { bytes: 2000 }, download: { bytes: 4000 } }],
    });
    const [{ gpuUtilization, estSmEfficiency }] = found.cards;
    expect(gpuUtilization).toBeCloseTo(found.kernels[0].totalMicros / found.wallMicros, 6);
    expect([gpuUtilization > 0, estSmEfficiency <= gpuUtilization + 1e-9]).toEqual([true, true]);

    await found.saveTrace(pathOf('trace.json'));
    const { traceEvents } = JSON.parse(readFileSync(pathOf('trace.json'), 'utf8'));
    const tracks = traceEvents.filter(({ name }) => name === 'thread_name');
    expect(tracks.map(({ args }) => args.name)).toEqual(['Kernels', 'Upload', 'Download']);
  });
});

test('a failure is passed on, and the host card has nulls', async () => {
  await expect(profile(() => Promise.reject(new Error('mine')))).rejects.toThrow('mine');
  const array = keep(new VirtualMultiArray(u32, 10, { cards: [host] }));
  const { cards } = await profile(() => array.read(0, 10));
  expect(cards).toMatchObject([{ estSmEfficiency: null, tensorCoreShare: null }]);
});

const hasTensorCores = /NVIDIA [ABH]\d{3}/.test(mainCard.name);

(hasTensorCores ? describe : describe.skip)('on a card with tensor cores', () => {
  // Each warp multiplies 16×8 ones by 8×8 ones, so every result is 8.
  const MULTIPLY = `
    const uint ones = 0x3C003C00;
    float a = 0, b = 0, c = 0, d = 0;
    asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4}, {%4}, {%0,%1,%2,%3};"
      : "+f"(a), "+f"(b), "+f"(c), "+f"(d) : "r"(ones));
    x = a + b + c + d;`;

  test('the tensor-core share is that of the kernels with mma', async () => {
    const array = keep(new VirtualMultiArray(f32, 2 ** 24, { cards: [mainCard] }));
    const shareOf = async (...codes) => {
      const { cards } = await profile(() => Promise.all(codes.map((it) => array.transform(it))));
      expect(cards[0].estAchievedOccupancy).toBeGreaterThan(0.5);
      return cards[0].tensorCoreShare;
    };
    expect(await shareOf('x = 1; /* mma.sync */')).toBe(0);
    expect(await shareOf(MULTIPLY)).toBeCloseTo(1, 9);
    expect(await array.count(32)).toBe(array.length);
    const mixed = await shareOf(MULTIPLY, 'x = 1; /* mma.sync */');
    expect([mixed > 0, mixed < 1]).toEqual([true, true]);
  });

  test('the trace shows an upload and a download at once', async () => {
    const array = keep(new VirtualMultiArray(u32, 2 ** 27, { cards: [mainCard] }));
    const { saveTrace } = await profile(async () => {
      for await (const { records } of array.chunks({ mode: 'readwrite' })) records.set(0, 1);
    });
    await saveTrace(pathOf('copies.json'));
    const { traceEvents } = JSON.parse(readFileSync(pathOf('copies.json'), 'utf8'));
    const [ups, downs] = ['upload', 'download'].map((it) =>
      traceEvents.filter(({ cat }) => cat === it),
    );
    const overlaps = (a, b) => a.ts < b.ts + b.dur && b.ts < a.ts + a.dur;
    expect(ups.some((up) => downs.some((down) => overlaps(up, down)))).toBe(true);
  });
});

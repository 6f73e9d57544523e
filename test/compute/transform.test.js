const { closing, coded, range } = require('../support/helpers');
const { vma } = require('../support/rig');
const { hasFp64, host, onOneOpenClCard, onOpenClSetups, withSlabs } = require('../support/setups');

const { VirtualMultiArray, Records, arrayOf, bool, struct, utf8 } = vma;
const { f16, f32, f64, i16, i64, u8, u32 } = vma;
const keep = closing();
const from = (codec, values, options) => keep(VirtualMultiArray.from(codec, values, options));

onOpenClSetups('transform', (realCards) => {
  const cards = withSlabs(realCards, 2048);
  const placed = { cards, memMult: cards.map((_, n) => n + 1), pageSize: 37 };
  const elsewhere = { cards: [host, cards[0]], pageSize: 5 };
  const LENGTH = 3000;

  test('fuses inputs however they are placed, within the range', async () => {
    const e = from(
      f32,
      range(LENGTH, () => -1),
      placed,
    );
    const a = from(f32, range(LENGTH), placed);
    const b = from(
      i16,
      range(LENGTH + 9, (i) => i % 7),
      placed,
    );
    const c = from(
      u8,
      range(LENGTH, (i) => i % 3),
      elsewhere,
    );
    a.set(100, 0.5); // It is only in the cache.
    const options = { as: 'e', inputs: { a, b, c, d: e }, start: 50, count: 2900 };
    await e.transform('e = d + (a + b) * c + i;', options);
    const valueAt = (i) => -1 + ((i === 100 ? 0.5 : i) + (i % 7)) * (i % 3) + i;
    expect([...e]).toEqual(range(LENGTH, (i) => (i >= 50 && i < 2950 ? valueAt(i) : -1)));
  });

  test('reads tables at any index; outside them it reads zero and rejects', async () => {
    const x = from(u32, range(LENGTH), placed);
    const tables = {
      far: from(
        u32,
        range(LENGTH, (i) => 2 * i),
        elsewhere,
      ),
      near: from(
        u32,
        range(1000, (i) => i + 1),
        { cards: [cards[0]] },
      ),
      small: Records.from(struct({ a: u8, b: f16 }), [
        { a: 1, b: 0 },
        { a: 0, b: 8 },
      ]),
    };
    const code = 'x = far(2999 - i) + near(i / 3 - shift) + small(i % 2).b;';
    const run = (value) => x.transform(code, { tables, params: { shift: { type: i64, value } } });
    const expected = (shift) =>
      range(LENGTH, (i) => 2 * (2999 - i) + Math.floor(i / 3) + 1 - shift + 8 * (i % 2));
    await run(0n);
    expect([...x]).toEqual(expected(0));
    await expect(run(1n)).rejects.toEqual(coded('OUT_OF_RANGE', /'near'/));
    expect([...x]).toEqual(expected(1));
  });
});

onOneOpenClCard('transform', (cards) => {
  test.each([false, true])('gives every kind of field its C type (packed: %s)', async (packed) => {
    const inner = struct({ on: bool, big: i64 });
    const fields = { tag: u8, h: f16, d: f64, inner, v: arrayOf(f16, 2), text: utf8(3) };
    const codec = struct(fields, { packed });
    const valueOf = (i, h, on, big, v0, text) => ({
      tag: i,
      h,
      d: i / 3,
      inner: { on, big },
      v: Float32Array.of(v0, 2),
      text,
    });
    const array = from(
      codec,
      range(9, (i) => valueOf(i, i, true, -5n, 1, 'abc')),
      { cards },
    );
    const options = {
      as: 'p',
      prelude: 'float twice(p_t it) { return 2 * it.h; }',
      params: { nudge: 0.25, flag: { type: bool, value: false }, small: { type: f16, value: 0.1 } },
      workGroupSize: 4,
    };
    const code = `
      p.h = twice(p) + nudge;
      p.inner.on = flag;
      p.inner.big *= 1L << 40;
      p.v[0] = small;
      if (i % 2) return;
      p.text[1] = 'x';`;
    await array.transform(code, options);
    const tenth = Records.from(f16, [0.1]).get(0);
    const expected = range(9, (i) =>
      valueOf(i, 2 * i + 0.25, false, -5n << 40n, tenth, i % 2 ? 'abc' : 'axc'),
    );
    expect(array.read(0, 9).bytes).toEqual(Records.from(codec, expected).bytes);
  });

  (cards.every(hasFp64) ? test : test.skip)('computes an f64 in double', async () => {
    const array = from(f64, [1, 1e300], { cards });
    await array.transform('x = x / 3;');
    expect([...array]).toEqual([1 / 3, 1e300 / 3]);
  });

  test('takes a bigint as a long', async () => {
    const array = from(i64, [0n], { cards });
    const run = (big) => array.transform('x = big;', { params: { big } });
    for (const big of [2n ** 53n + 1n, -(2n ** 63n)]) {
      await run(big);
      expect(array.get(0)).toBe(big);
    }
    await expect(run(2n ** 63n)).rejects.toEqual(coded('OUT_OF_RANGE', /params\.big/));
  });

  test('takes a number as a float, and warns once of an integer that it rounds', async () => {
    const warn = jest.spyOn(process, 'emitWarning').mockImplementation(() => {});
    const array = from(i64, [0n], { cards });
    const run = (now) => array.transform('x = now;', { params: { now } });
    for (const harmless of [0.1, 2 ** 24, 2 ** 40, 1e18]) await run(harmless);
    expect(warn).not.toHaveBeenCalled();
    for (const rounded of [2 ** 24 + 1, 1_798_211_300]) await run(rounded);
    expect(array.get(0)).toBe(1_798_211_328n);
    expect(warn.mock.calls).toEqual([
      [expect.stringMatching(/params\.now.*16777216.*16777217n/), { code: 'VMA_PARAM_ROUNDED' }],
    ]);
    warn.mockRestore();
  });

  test('works on rows and on large structs where they lie', async () => {
    const Large = struct({ total: f32, samples: arrayOf(f32, 1000) });
    const rows = from(arrayOf(f32, 1000), Float32Array.from(range(3000)), { cards });
    const pairs = from(arrayOf(f16, 2), Float32Array.of(1, 2, 3, 4, 5, 6), { cards });
    const large = keep(new VirtualMultiArray(Large, 3, { cards }));
    await pairs.transform('x[0] += x[1];');
    await rows.transform('x[0] = old[999]; x[1] = old[0];', { inputs: { old: rows } });
    await large.transform('x.total = row[0] + row[1] + pair[0]; x.samples[7] = all(2)[5];', {
      inputs: { row: rows, pair: pairs },
      tables: { all: rows },
    });
    const results = [...large].map(({ total, samples }) => [total, samples[7]]);
    expect(results).toEqual([
      [1002, 2005],
      [3006, 2005],
      [5010, 2005],
    ]);
  });

  test("rejects with the compiler's message, at the user's own line", async () => {
    const array = from(f32, [1], { cards });
    const inCode = array.transform('x = 1;\n\nx = nonsense;');
    await expect(inCode).rejects.toEqual(coded('KERNEL_BUILD', /code:3:\d+.*nonsense/));
    const inPrelude = array.transform('x = 2;', { prelude: '\nfloat f() { return rubbish; }' });
    await expect(inPrelude).rejects.toEqual(coded('KERNEL_BUILD', /prelude:2:\d+.*rubbish/));
    const onInput = array.transform('a = 2;', { inputs: { a: array } });
    await expect(onInput).rejects.toEqual(coded('KERNEL_BUILD', /code:1:/));
    expect(array.get(0)).toBe(1);
  });

  test('compiles off the event loop', async () => {
    const array = from(i64, [0n], { cards });
    const novel = BigInt(Date.now()); // No cache of the driver's has it.
    let turns = 0;
    const timer = setInterval(() => turns++, 1);
    await array.transform(`x = ${novel}L;`);
    clearInterval(timer);
    expect([array.get(0), turns > 1]).toEqual([novel, true]);
  });

  test.each([
    [() => ({ as: 'kernel' }), 'INVALID_ARG', /'kernel'.*reserved/],
    [() => ({ params: { float4: 1 } }), 'INVALID_ARG', /'float4'.*reserved/],
    [() => ({ params: { 'a; x = 9': 1 } }), 'INVALID_ARG', /'a; x = 9'.*identifier/],
    [() => ({ params: { i: 1 } }), 'INVALID_ARG', /'i'.*taken/],
    [() => ({ params: { n: { type: u8, value: 300 } } }), 'OUT_OF_RANGE', /params\.n\.value/],
    [() => ({ params: { n: '1' } }), 'INVALID_ARG', /params\.n/],
    [(self) => ({ inputs: { x: self } }), 'INVALID_ARG', /'x'.*taken/],
    [(self) => ({ tables: { all: self } }), 'INVALID_ARG', /tables\.all/],
    [() => ({ inputs: { a: from(u8, [1], { cards }) } }), 'OUT_OF_RANGE', /inputs\.a\.length/],
    [() => ({ tables: { t: new Records(struct({ größe: u8 }), 1) } }), 'INVALID_ARG', /'größe'/],
    [() => ({ workGroupSize: 2 ** 16 }), 'OUT_OF_RANGE', /workGroupSize/],
  ])('refuses %s', async (optionsFor, code, message) => {
    const array = from(f32, [1, 2], { cards });
    await expect(array.transform('x = 0;', optionsFor(array))).rejects.toEqual(
      coded(code, message),
    );
    expect([...array]).toEqual([1, 2]);
  });
});

test('the host card refuses transform', async () => {
  const refused = from(f32, [1], { cards: [host] }).transform('x = 0;');
  await expect(refused).rejects.toEqual(coded('UNSUPPORTED', /OpenCL/));
});

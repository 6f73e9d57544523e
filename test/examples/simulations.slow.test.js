// The examples that compute, small, against plain JavaScript.
const { existsSync, readFileSync, writeFileSync } = require('node:fs');
const { gzipSync } = require('node:zlib');
const { range, runNode, seededRandom, temporaryFolder } = require('../support/helpers');
const { vma } = require('../support/rig');
const { host, mainCard, onOneOpenClCard } = require('../support/setups');

const pathOf = temporaryFolder();
const example = (path) => require(`../../out/js/examples/${path}`);

async function output(name, ...args) {
  const { code, stdout, stderr } = await runNode([`out/js/examples/${name}/main.js`, ...args]);
  expect({ code, problem: code === 0 ? '' : stderr }).toEqual({ code: 0, problem: '' });
  return stdout;
}

onOneOpenClCard('boids', ([card]) => {
  const { Flock, randomBoids, worldFor } = example('boids/flock');
  const AXES = ['x', 'y', 'z'];

  function plainStep(boids) {
    const world = worldFor(boids.length);
    return boids.map((self) => {
      const seen = boids
        .map((other) => [other, 1 - Math.hypot(...AXES.map((it) => other[it] - self[it])) ** 2])
        .filter(([other, weight]) => other !== self && weight > 0);
      const total = (term) => seen.reduce((sum, [other, weight]) => sum + term(other, weight), 0);
      const velocity = AXES.map((axis) => {
        const [p, v] = [axis, `v${axis}`];
        const urge = (other, w) =>
          (0.02 * w - 0.12 * w ** 3) * (other[p] - self[p]) + 0.15 * w * (other[v] - self[v]);
        return self[v] + total(urge) / (1 + total((_, weight) => weight));
      });
      const speed = Math.hypot(...velocity);
      const scale = Math.min(Math.max(speed, 0.05), 0.12) / speed;
      const moved = AXES.flatMap((axis, n) => [
        [axis, (self[axis] + scale * velocity[n] + world) % world],
        [`v${axis}`, scale * velocity[n]],
      ]);
      return Object.fromEntries(moved);
    });
  }

  const start = randomBoids(1000, seededRandom(1));
  let expected;
  beforeAll(() => (expected = plainStep(plainStep([...start]))));

  test.each([
    { search: 'all pairs' },
    { search: 'scattered', cellWidth: 1 },
    { search: 'scattered', cellWidth: 2 },
    { search: 'coherent', cellWidth: 1 },
    { search: 'coherent', cellWidth: 2, workGroupSize: 64 },
  ])('%o takes the same steps', async (method) => {
    const flock = new Flock(start, method, card);
    await flock.step();
    await flock.step();
    const errors = [...flock.boids].flatMap((boid) =>
      Object.entries(expected[boid.id]).map(([key, value]) => Math.abs(boid[key] - value)),
    );
    expect(new Set(Array.from(flock.boids, ({ id }) => id)).size).toBe(1000);
    expect(Math.max(...errors)).toBeLessThan(1e-4);
    flock[Symbol.dispose]();
  });

  test('the program reports every method', async () => {
    expect((await output('boids', '--count', '200')).match(/steps a second/g)).toHaveLength(5);
  });
});

onOneOpenClCard('heat', ([card]) => {
  const [size, tolerance] = [33, 1e-3];

  function plainSolution() {
    let field = Float32Array.from({ length: size * size }, (_, i) => Number(i >= 8 && i < 24));
    const isInner = (i) => [i % size, Math.floor(i / size)].every((n) => n > 0 && n < size - 1);
    for (let steps = 1; ; steps++) {
      const u = field;
      const around = (i) =>
        Math.fround(u[i - 1] + u[i + 1]) + Math.fround(u[i - size] + u[i + size]);
      field = u.map((value, i) => (isInner(i) ? Math.fround(around(i)) / 4 : value));
      const isSettled = field.every((value, i) => Math.abs(value - u[i]) <= tolerance);
      if (steps % 20 === 0 && isSettled) return { steps, field: [...field] };
    }
  }
  const expected = plainSolution();

  test('one card and the CPU reach the same field', async () => {
    const { Strip, solve } = example('heat/plate');
    const plate = new Strip(size, size, true, card);
    expect({ steps: await solve(plate, tolerance), field: [...plate.now] }).toEqual(expected);
    plate[Symbol.dispose]();

    const { stepOnCpu } = example('heat/on-cpu');

    const [rows, tiles] = ['rows', 'tiles'].map((it) => stepOnCpu(size, expected.steps, it, host));
    expect([[...rows.field], [...tiles.field]]).toEqual([expected.field, expected.field]);
  });

  test('the program finds that field with five workers too, and draws it', async () => {
    const args = [
      '--size',
      size,
      '--tolerance',
      tolerance,
      '--workers',
      5,
      '--image',
      pathOf('a.gif'),
    ];
    const text = await output('heat', ...args.map(String));
    expect(text).toContain(`5 workers: ${expected.steps} steps, 0 points differ`);
    expect(existsSync(pathOf('a.gif')) && readFileSync(pathOf('a.gif'), 'latin1')).toMatch(
      /^GIF89a/,
    );
  });
});

test('n-body gives every pair its pull, whatever the tile', async () => {
  const { Body, SOFTENING, accelerate } = example('n-body/gravity');
  const random = seededRandom(2);
  const made = range(50, () => ({
    x: random(),
    y: random(),
    z: random(),
    mass: random(),
    ax: 0,
    ay: 0,
    az: 0,
  }));
  const bodies = vma.VirtualMultiArray.from(Body, made, { cards: [mainCard] });
  accelerate(bodies, 16);
  for (const body of bodies) {
    for (const axis of 'xyz') {
      const pulls = [...bodies].map((other) => {
        const distance = Math.hypot(other.x - body.x, other.y - body.y, other.z - body.z);
        return (other.mass * (other[axis] - body[axis])) / (distance ** 2 + SOFTENING) ** 1.5;
      });
      expect(body[`a${axis}`]).toBeCloseTo(
        pulls.reduce((a, b) => a + b),
        3,
      );
    }
  }
  bodies.close();
  expect(await output('n-body', '--count', '100', '--tile', '30')).toMatch(/equal results/);
});

describe('k-mers', () => {
  const random = seededRandom(3);
  const records = range(4, () => range(900, () => random.pick('ACGTACGTacgtacgtAAAN')).join(''));
  const fasta = records
    .map((bases, n) => `>seq${n} ACGTACGTACGT\r\n${bases.replace(/.{1,61}/g, '$&\r\n')}`)
    .join('\r\n');

  function plainCounts(k) {
    const counts = new Map();
    for (const run of records.flatMap((bases) => bases.toUpperCase().split('N'))) {
      for (const kmer of range(Math.max(run.length - k + 1, 0), (i) => run.slice(i, i + k))) {
        counts.set(kmer, (counts.get(kmer) ?? 0) + 1);
      }
    }
    return [...counts].sort((a, b) => b[1] - a[1] || (a[0] < b[0] ? -1 : 1));
  }

  test.each([
    ['plain.fa', fasta],
    ['zipped.fa.gz', gzipSync(fasta)],
  ])('%s', async (name, content) => {
    writeFileSync(pathOf(name), content);
    const text = await output('k-mers', '--file', pathOf(name), '--k', '4', '--top', '300');
    expect(text.match(/^[ACGT]+ \d+$/gm)).toEqual(plainCounts(4).map((entry) => entry.join(' ')));
  });

  test('16-mers survive any cut of the text', () => {
    const { KmerScanner, spell } = example('k-mers/fasta');
    const scanner = new KmerScanner(16);
    const pieces = fasta.match(/[^]{1,7}/g).flatMap((text) => [...scanner.scan(Buffer.from(text))]);
    const expected = plainCounts(16).flatMap(([kmer, count]) => Array(count).fill(kmer));
    expect(pieces.map((code) => spell(code, 16)).sort()).toEqual(expected.sort());
  });
});

test('embedding search finds the rows that plain JavaScript finds', async () => {
  const random = seededRandom(4);
  const numbers = Float32Array.from({ length: 500 * 72 }, () => random() - 0.5);
  const vectors = vma.VirtualMultiArray.from(vma.arrayOf(vma.f16, 72), numbers, {
    cards: [mainCard],
  });
  await vma.saveNpy(vectors, pathOf('vectors.npy'));
  const rows = [...vectors];
  vectors.close();
  const nearness = (row) => row.reduce((sum, x, i) => sum + x * rows[7][i], 0) / Math.hypot(...row);
  const expected = range(500).sort((a, b) => nearness(rows[b]) - nearness(rows[a]));
  const text = await output('embeddings', '--file', pathOf('vectors.npy'), '--row', '7');
  const ofTenant = expected.filter((row) => row % 20 === 7);
  const lists = [expected.slice(0, 5), ofTenant.slice(0, 5), ofTenant.slice(2, 7)];
  expect(text.match(/(?<=row )\d+/g).map(Number)).toEqual(lists.flat());
});

const { createHash, randomBytes } = require('node:crypto');
const fs = require('node:fs');
const { runSuite } = require('../../dist/bench/harness/suite');
const { runNode, temporaryFolder } = require('../support/helpers');
const { mainCard, onRig } = require('../support/setups');
const { canSteerDrivers, testIf } = require('../support/system');
const { json, vma } = require('./command');

const pathOf = temporaryFolder();

/** With these, the loader finds no driver. */
const WITHOUT_OPENCL = { OCL_ICD_VENDORS: pathOf('none'), OCL_ICD_FILENAMES: '' };

test('--help lists the commands, and each has its own', async () => {
  expect((await vma(['--help'])).stdout).toMatch(/devices[^]*doctor[^]*demo[^]*bench[^]*build/);
  expect((await vma(['bench', '--help'])).stdout).toMatch(/--report DIR/);
});

test.each([
  [['dance'], 2, /Unknown command 'dance'/],
  [['demo', '--fast'], 2, /--fast/],
  [['demo', '--card', '99'], 2, /--card/],
  [['bench', '--only', 'nothing'], 2, /'nothing'/],
  [['tune', '--size', 'big'], 2, /--size/],
  [['demo', 'no-such-file'], 1, /no-such-file/],
])('vma %j fails with a message', async (args, code, message) => {
  expect(await vma(args)).toMatchObject({ code, stderr: expect.stringMatching(message) });
});

describe('the choice of cards', () => {
  const defaults = async (env) => (await json(['devices'], env)).filter((card) => card.default);

  test('is the best kind, or the one that VMA_DEVICE forces', async () => {
    expect((await defaults())[0].id).toBe(mainCard.id);
    expect(await defaults({ VMA_DEVICE: 'host' })).toMatchObject([{ kind: 'host' }]);
    const impossible = await vma(['devices'], { ...WITHOUT_OPENCL, VMA_DEVICE: 'gpu' });
    expect(impossible).toMatchObject({ code: 1, stderr: expect.stringMatching(/NO_DEVICE/) });
  });

  testIf(canSteerDrivers)('falls back with one warning, unless that is forbidden', async () => {
    const script = `
      const depot = new (require('./dist').GraphicsCardSupplyDepot)();
      console.log(depot.requestGpus()[0].kind, depot.requestGpus().length);
      depot.requestGpus({ fallback: false });`;
    const catcher = 'process.on("uncaughtException", (error) => console.log(error.code));';
    const { stdout, stderr } = await runNode(['-e', catcher + script], { env: WITHOUT_OPENCL });
    expect(stdout).toBe('host 1\nERR_VMA_NO_DEVICE\n');
    expect(stderr.match(/VMA_NO_GPU/g)).toHaveLength(1);
  });
});

testIf(canSteerDrivers)('doctor says what is missing', async () => {
  const { checks } = await json(['doctor'], WITHOUT_OPENCL);
  expect(checks.find(({ name }) => name === 'OpenCL').advice).toMatch(/RAM/);
});

test.each([0, 3_000_001])('demo brings a file of %d bytes back whole', async (size) => {
  const data = randomBytes(size);
  fs.writeFileSync(pathOf('data'), data);
  const { ok, file, particles } = await json(['demo', pathOf('data')]);
  const digest = createHash('sha256').update(data).digest('hex');
  expect([ok, file.sha256Out, particles.wrong]).toEqual([true, digest, 0]);
});

// qemu reports an RSS of 0, and JSON has no NaN.
test('bench gives no ratio to a reference of 0', async () => {
  const measure = () => ({ value: 0, reference: { name: 'before', value: 0 } });
  const rows = [{ id: 'rss', target: { atMost: 1, relative: true }, measure }];
  const { value } = await runSuite({ id: 'memory', rows }, { run: measure }).next();
  expect([value.status, value.ratio]).toEqual(['measured', undefined]);
});

test('bench shows no targets, and lets them decide the exit code only under --check', async () => {
  const results = await json(['bench', '--quick', '--only', 'cached-get'], WITHOUT_OPENCL);
  expect(results.rows[0]).toMatchObject({
    target: expect.anything(),
    status: expect.stringMatching(/^(met|missed)$/),
  });
  const { stdout } = await vma(['bench', '--quick', '--only', 'cached-get'], WITHOUT_OPENCL);
  expect(stdout).toMatch(/Cached f64 get/);
  expect(stdout).not.toMatch(/target|missed|\bmet\b|≤/i);

  results.rows[0].status = 'missed';
  fs.writeFileSync(pathOf('slow.json'), JSON.stringify(results));
  const args = ['bench', '--from', pathOf('slow.json'), '--report', pathOf('slow')];
  expect((await vma(args)).code).toBe(0);
  expect(await vma([...args, '--check'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('cached-get'),
  });
});

test('tune prints options that are ready to paste', async () => {
  const { stdout } = await vma(['tune', '--size', '2KiB', '--pattern', '7', '--card', '0']);
  const library = require('../support/rig').vma;
  const options = new Function('GraphicsCardSupplyDepot', `${stdout}; return options;`)(
    library.GraphicsCardSupplyDepot,
  );
  const array = new library.VirtualMultiArray(library.f64, 256, options);
  expect(array.cards).toEqual([mainCard]);
  array.close();
});

test("profile runs a script with its arguments, and passes on the script's failure", async () => {
  const script = `
    const { VirtualMultiArray, u8 } = require(${JSON.stringify(require.resolve('../../dist'))});
    new VirtualMultiArray(u8, 5000).read(0, Number(process.argv[2]));`;
  fs.writeFileSync(pathOf('script.js'), script);
  const args = ['profile', '--trace', pathOf('trace.json'), pathOf('script.js'), '--'];
  const { cards } = await json([...args, '1234']);
  expect(cards.reduce((total, card) => total + card.download.bytes, 0)).toBe(1234);
  expect(cards[0].estAchievedOccupancy !== null).toBe(onRig && /NVIDIA/.test(mainCard.vendor));
  expect(JSON.parse(fs.readFileSync(pathOf('trace.json'))).traceEvents.length).toBeGreaterThan(2);
  expect(await vma([...args, '9999'])).toMatchObject({ code: 1 });
});

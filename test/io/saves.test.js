// Where a save lands, when it ends, and what it leaves behind.
const { AsyncLocalStorage } = require('node:async_hooks');
const { getEventListeners, once } = require('node:events');
const fs = require('node:fs');
const { join } = require('node:path');
const { pathToFileURL } = require('node:url');
const { Worker } = require('node:worker_threads');
const { ROOT, closing, coded, range, runNode, temporaryFolder } = require('../support/helpers');
const { vma } = require('../support/rig');
const { host } = require('../support/setups');
const { describeIf, isWindows } = require('../support/system');
const { saveArrow } = require('../../dist/io/arrow');

const { VirtualMultiArray, loadNpy, saveNpy, u32 } = vma;
const keep = closing();
const pathOf = temporaryFolder();
const cards = [host];
const arrayOf = (...values) => keep(VirtualMultiArray.from(u32, values, { cards }));
const valuesIn = async (path) => [...keep(await loadNpy(path, { cards }))];

let folder;
beforeEach(() => (folder = fs.mkdtempSync(pathOf('saves-'))));
afterEach(() => jest.restoreAllMocks());
/** Not `join`, which would shorten `link/..`. */
const at = (name) => `${folder}/${name}`;
const temporaries = () => fs.readdirSync(folder).filter((name) => name.endsWith('.tmp'));

/** Stops the next sync of a file, and so its save, until `resume()`. */
async function pauseNextSync() {
  const handle = await fs.promises.open(__filename);
  await handle.close();
  const pause = {};
  const resumed = new Promise((resolve) => (pause.resume = resolve));
  const spy = jest.spyOn(Object.getPrototypeOf(handle), 'sync');
  pause.reached = new Promise((resolve) => {
    spy.mockImplementationOnce(() => {
      resolve();
      return resumed;
    });
  });
  return pause;
}

// On Windows, links take a privilege, and `link/..` is the link's own folder.
describeIf(!isWindows)('a save lands where the system resolves its path', () => {
  beforeEach(() => {
    fs.mkdirSync(at('deep/inner'), { recursive: true });
    fs.symlinkSync('deep/inner', at('short'));
    fs.symlinkSync('short/../new.npy', at('dangling'));
    fs.symlinkSync('../../dangling', at('deep/inner/chained'));
    fs.symlinkSync(at('short/../new.npy'), at('absolute'));
    fs.symlinkSync('loop', at('loop'));
    fs.writeFileSync(at('new.npy'), 'another file');
  });
  afterEach(() => expect(fs.readFileSync(at('new.npy'), 'utf8')).toBe('another file'));

  test.each(['short/../new.npy', 'dangling', 'short/chained', 'absolute'])('%s', async (name) => {
    for (const value of [1, 2]) {
      await saveNpy(arrayOf(value), at(name));
      expect([await valuesIn(at('deep/new.npy')), await valuesIn(at(name))]).toEqual([
        [value],
        [value],
      ]);
    }
  });

  test.each(['short', 'short/..', 'loop'])('%s is refused', (name) =>
    expect(saveNpy(arrayOf(1), at(name))).rejects.toEqual(coded('INVALID_ARG', /path/)),
  );
});

test.each(isWindows ? ['/', '/.', '\\', '\\.'] : ['/', '/.'])(
  "a file's path that ends in %s is refused",
  async (end) => {
    fs.writeFileSync(at('data'), 'old');
    await expect(saveNpy(arrayOf(1), at('data') + end)).rejects.toEqual(
      coded('INVALID_ARG', /path/),
    );
    expect(fs.readFileSync(at('data'), 'utf8')).toBe('old');
  },
);

test('a save and a load start from the working directory at the call', async () => {
  const script = `
      const { VirtualMultiArray, loadNpy, saveNpy, u32 } = require('./dist');
      const from = (place, call) => {
        process.chdir(place);
        const result = call();
        process.chdir('/');
        return result;
      };
      from(process.argv[1], () => saveNpy(VirtualMultiArray.from(u32, [5]), 'here.npy'))
        .then(() => from(process.argv[1], () => loadNpy('here.npy')))
        .then((array) => console.log(array.get(0)));`;
  const { stdout } = await runNode(['-e', script, folder], { env: { VMA_DEVICE: 'host' } });
  expect([stdout, await valuesIn(at('here.npy'))]).toEqual(['5\n', [5]]);
});

describe('saves to one file end in the order made', () => {
  /** Resolves when a save that is free to end has had ample time to. */
  const otherSaves = async () => {
    for (let n = 0; n < 5; n++) await saveNpy(arrayOf(n), at('other.npy'));
  };

  test('through other spellings, arrays and formats', async () => {
    const alias = at(isWindows ? 'DATA' : 'link');
    if (!isWindows) fs.symlinkSync('data', alias);
    const pause = await pauseNextSync();
    const ended = [];
    const saves = [saveArrow(arrayOf(1), at('data'))];
    await pause.reached;
    saves.push(saveNpy(arrayOf(2), alias), saveNpy(arrayOf(3), pathToFileURL(at('data'))));
    saves.forEach((save, n) => save.then(() => ended.push(n)));
    await otherSaves();
    expect([ended, fs.existsSync(at('data'))]).toEqual([[], false]);
    pause.resume();
    await Promise.all(saves);
    expect([ended, await valuesIn(at('data'))]).toEqual([[0, 1, 2], [3]]);
  });

  test('when those between them fail or are aborted', async () => {
    const pause = await pauseNextSync();
    const first = saveNpy(arrayOf(1), at('data'));
    await pause.reached;
    const controller = new AbortController();
    const aborted = saveNpy(arrayOf(2), at('data'), { signal: controller.signal });
    const onProgress = () => JSON.parse('{');
    await expect(saveNpy(arrayOf(3), at('data'), { onProgress })).rejects.toThrow(/JSON/);
    await otherSaves();
    controller.abort('stop');
    await expect(aborted).rejects.toBe('stop');
    const last = saveNpy(arrayOf(4), at('data'));
    await otherSaves();
    pause.resume();
    await Promise.all([first, last]);
    expect([await valuesIn(at('data')), temporaries()]).toEqual([[4], []]);
  });
});

describe('a temporary file', () => {
  /** Says that its save has begun, and then blocks for ever. */
  const stuckSave = (path, announce) => `
    const vma = require(${JSON.stringify(join(ROOT, 'dist'))});
    const cards = new vma.GraphicsCardSupplyDepot().list().slice(-1);
    vma.saveNpy(new vma.VirtualMultiArray(vma.u32, 1, { cards }), ${JSON.stringify(path)}, {
      onProgress() {
        ${announce};
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
      },
    });`;

  async function startThread() {
    const announce = "require('node:worker_threads').parentPort.postMessage(0)";
    const worker = new Worker(stuckSave(at('theirs.npy'), announce), { eval: true });
    await once(worker, 'message');
    return () => worker.terminate();
  }

  function startProcess() {
    const script = stuckSave(at('theirs.npy'), "require('node:fs').writeSync(1, 'begun')");
    return new Promise((resolve) => {
      const ended = runNode(['-e', script], {
        onLine: (_, child) => resolve(() => child.kill('SIGKILL') && ended),
      });
    });
  }

  test.each([
    ['thread', startThread],
    ['process', startProcess],
  ])('stays while its %s lives, and goes with the next save after that', async (_, start) => {
    fs.writeFileSync(at('notes.0123456789ab.tmp'), "a user's file");
    const kill = await start();
    try {
      await saveNpy(arrayOf(1), at('ours.npy'));
    } finally {
      await kill();
    }
    expect(temporaries()).toHaveLength(2);
    await saveNpy(arrayOf(1), at('ours.npy'));
    expect(temporaries()).toEqual(['notes.0123456789ab.tmp']);
  });

  test('is looked for in a large folder only now and then', async () => {
    for (const n of range(1000)) fs.writeFileSync(at(`old-${n}`), '');
    const listings = jest.spyOn(fs.promises, 'readdir');
    for (const n of range(15)) await saveNpy(arrayOf(n), at(`new-${n}`));
    expect(listings).toHaveBeenCalledTimes(2);
  });
});

describe('aborting a save', () => {
  test("doesn't wait for its sync", async () => {
    const pause = await pauseNextSync();
    const controller = new AbortController();
    const saved = saveNpy(arrayOf(1), at('data'), { signal: controller.signal });
    await pause.reached;
    controller.abort('stop');
    await expect(saved).rejects.toBe('stop');
    expect(fs.readdirSync(folder)).toEqual([]);
  });

  test("doesn't wait for the calls ahead of it", async () => {
    const array = arrayOf(2, 1);
    const pause = await pauseNextSync();
    const ahead = [saveNpy(array, at('first')), array.sort()];
    await pause.reached;
    const controller = new AbortController();
    const queued = saveNpy(array, at('second'), { signal: controller.signal });
    controller.abort('stop');
    await expect(queued).rejects.toBe('stop');
    pause.resume();
    await Promise.all(ahead);
    expect(fs.readdirSync(folder)).toEqual(['first']);
  });

  test('takes one listener, however many saves share the signal', async () => {
    const controller = new AbortController();
    const { signal } = controller;
    const array = arrayOf(1);
    await saveNpy(array, at('done'), { signal });
    expect(getEventListeners(signal, 'abort')).toHaveLength(0);
    const saves = range(30, (n) => saveNpy(array, at(`${n}`), { signal }).catch((why) => why));
    expect(getEventListeners(signal, 'abort')).toHaveLength(1);
    controller.abort('stop');
    expect(await Promise.all(saves)).toEqual(range(30, () => 'stop'));
    expect(fs.readdirSync(folder)).toEqual(['done']);
  });
});

test("onProgress runs in its caller's async context, also after a wait", async () => {
  const storage = new AsyncLocalStorage();
  const array = arrayOf(2, 1);
  const seen = new Set();
  const as = (user, call) =>
    storage.run(user, call, { onProgress: () => seen.add(`${user} ${storage.getStore()}`) });
  await Promise.all([
    as('a', (options) => saveNpy(array, at('a'), options)),
    as('sorter', () => array.sort()),
    as('b', (options) => saveArrow(array, at('b'), options)),
  ]);
  keep(await as('c', (options) => loadNpy(at('a'), { cards, ...options })));
  expect([...seen].sort()).toEqual(['a a', 'b b', 'c c']);
});

// A save over a file that is open. Windows's refusals are also played on the other systems.
const fs = require('node:fs');
const { join } = require('node:path');
const { closing, coded, temporaryFolder } = require('../support/helpers');
const { vma } = require('../support/rig');
const { host } = require('../support/setups');

const keep = closing();
const pathOf = temporaryFolder();
const cards = [host];

let folder, path;
beforeEach(() => {
  folder = fs.mkdtempSync(pathOf('open-'));
  path = join(folder, 'data');
  fs.writeFileSync(path, 'old');
});
afterEach(() => {
  jest.restoreAllMocks();
  expect(fs.readdirSync(folder)).toEqual(['data']);
});

const save = () => vma.saveNpy(keep(vma.VirtualMultiArray.from(vma.u32, [7], { cards })), path);
const saved = async () => [...keep(await vma.loadNpy(path, { cards }))];

/** The next renames fail with these codes in turn. An `undefined` lets one pass. */
function refuseRenames(codes) {
  const { rename } = fs.promises;
  jest.spyOn(fs.promises, 'rename').mockImplementation(async (from, to) => {
    const code = codes.shift();
    if (code) throw Object.assign(new Error(code), { code });
    await rename(from, to);
  });
}

test('a reader goes on with the old file', async () => {
  const reader = fs.openSync(path);
  try {
    await save();
    expect([await saved(), fs.readFileSync(reader, 'utf8')]).toEqual([[7], 'old']);
  } finally {
    fs.closeSync(reader);
  }
});

test.each([[['EPERM']], [['EPERM', 'EBUSY', 'EBUSY']]])('a save outlasts %j', async (codes) => {
  refuseRenames([...codes]);
  await save();
  expect(await saved()).toEqual([7]);
});

test.each([
  ['stays locked', ['EPERM', ...Array(9).fill('EBUSY')], coded('BUSY', /data: another program/)],
  ['may not be moved', ['EPERM', 'EPERM'], expect.objectContaining({ code: 'EPERM' })],
  ['was moved in vain', ['EPERM', undefined, 'EIO'], expect.objectContaining({ code: 'EIO' })],
])('an old file that %s is kept', async (_, codes, error) => {
  refuseRenames(codes);
  await expect(save()).rejects.toEqual(error);
  expect(fs.readFileSync(path, 'utf8')).toBe('old');
});

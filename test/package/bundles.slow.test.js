// What esbuild and @vercel/nft make of each entry.
const fs = require('node:fs');
const { join } = require('node:path');
const { nodeFileTrace } = require('@vercel/nft');
const { buildSync } = require('esbuild');
const { peerDependencies } = require('../../package.json');
const { ROOT, runNode, temporaryFolder } = require('../support/helpers');
const { hasFfi, isEmulated, testIf } = require('../support/system');
const { ENTRIES } = require('./entries');

const pathOf = temporaryFolder();
const peers = Object.keys(peerDependencies);

/** Uses the entry, and then the addon. */
const programFor = (specifier) => `
  import * as entry from '${specifier}';
  import { u8, VirtualMultiArray } from 'virtual-multi-array';
  console.log(Object.keys(entry).length);
  entry.getPlatformIDs?.();
  new VirtualMultiArray(u8, 1);`;

describe.each(ENTRIES)('$specifier', ({ specifier, file }) => {
  // esbuild doesn't start under an emulator.
  testIf(!isEmulated).each(['cjs', 'esm'])(
    'in a bundle of format %s, says how to leave it out',
    async (format) => {
      const outfile = pathOf(format === 'cjs' ? 'bundle.cjs' : 'bundle.mjs');
      const stdin = { contents: programFor(specifier), resolveDir: ROOT };
      buildSync({ stdin, outfile, format, bundle: true, platform: 'node', logLevel: 'silent' });
      const { code, stderr } = await runNode([outfile]);
      expect(code).toBe(1);
      expect(stderr).toMatch(/^Error: .* has been bundled.*--external:virtual-multi-array/m);
      expect(stderr).toContain("code: 'ERR_VMA_UNSUPPORTED'");
    },
  );

  testIf(hasFfi || !specifier.endsWith('/opencl'))(
    'runs from the files that tracing finds',
    async () => {
      const folder = fs.mkdtempSync(pathOf('traced-'));
      const { fileList } = await nodeFileTrace([join(ROOT, file)], { base: ROOT });
      expect(fileList).toContain(join('build', 'Release', 'vma.node'));
      for (const path of fileList) fs.cpSync(join(ROOT, path), join(folder, path));

      // A peer that is loaded only at its first use is named in the entry's code all the same.
      const ours = [...fileList].filter((path) => /^dist\b.*\.js$/.test(path));
      const code = ours.map((path) => fs.readFileSync(join(ROOT, path), 'utf8')).join('\n');
      const needed = peers.filter((name) => code.includes(`requirePeer)('${name}'`));
      const script = `
      for (const name of ${JSON.stringify([file, ...needed])}) require(name);
      console.log(require('./dist/native').loadAddon().listCards().at(-1).kind);`;
      fs.writeFileSync(join(folder, 'main.js'), script);
      expect(await runNode([join(folder, 'main.js')])).toMatchObject({
        stdout: 'host\n',
        stderr: '',
      });
      expect(needed.length > 0).toBe(specifier.includes('/'));
    },
  );
});

// The settings that gyp resolves for each system, once Node's own common.gypi has had its say.
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const { dirname, join } = require('node:path');
const { ROOT, temporaryFolder } = require('../support/helpers');
const { describeIf } = require('../support/system');

const pathOf = temporaryFolder();
/** npm names its own node-gyp to the scripts that it runs. */
const nodeGyp = process.env.npm_config_node_gyp;
/** Without Node's headers under it, node-gyp would download them. */
const nodeFolder = dirname(dirname(fs.realpathSync(process.execPath)));
const hasHeaders = fs.existsSync(join(nodeFolder, 'include', 'node', 'common.gypi'));

/** In a folder of its own, so that the checkout's build stays as it is. */
function targetsFor(system) {
  const folder = pathOf(system);
  for (const part of ['binding.gyp', 'native/sources.txt', 'scripts/list-sources.js']) {
    fs.cpSync(join(ROOT, part), join(folder, part));
  }
  // gyp takes a hyphen in the generator's path for something else, so the path is only a name.
  const generator = 'print_targets.py';
  fs.cpSync(join(__dirname, generator), join(folder, generator));
  const args = [nodeGyp, 'configure', '--loglevel=error', '--', '-f', generator, `-DOS=${system}`];
  const env = {
    ...process.env,
    NODE_PATH: join(ROOT, 'node_modules'),
    npm_config_nodedir: nodeFolder,
    PYTHONDONTWRITEBYTECODE: '1',
  };
  const { vma, vma_core } = JSON.parse(execFileSync(process.execPath, args, { cwd: folder, env }));
  return [vma, vma_core];
}

const standardsIn = (flags) => [...new Set(flags.filter((flag) => /^[-/]std[:=]/.test(flag)))];

describeIf(nodeGyp && hasHeaders)('a source build has C++20, exceptions and RTTI', () => {
  test('on macOS', () => {
    for (const target of targetsFor('mac')) {
      expect(target.xcode_settings).toMatchObject({
        CLANG_CXX_LANGUAGE_STANDARD: 'c++20',
        GCC_ENABLE_CPP_EXCEPTIONS: 'YES',
        GCC_ENABLE_CPP_RTTI: 'YES',
        MACOSX_DEPLOYMENT_TARGET: '11.0',
      });
    }
  });

  test('on Windows', () => {
    for (const { defines, msvs_settings } of targetsFor('win')) {
      const compiler = msvs_settings.VCCLCompilerTool;
      expect(defines.filter((it) => /^_HAS_EXCEPTIONS/.test(it))).toEqual(['_HAS_EXCEPTIONS=1']);
      expect(compiler).toMatchObject({ ExceptionHandling: '1', RuntimeTypeInfo: 'true' });
      expect(standardsIn(compiler.AdditionalOptions)).toEqual(['-std:c++20']);
    }
  });
});

// Finds the addon's file for this system, and loads it.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { codedError } from './errors';

/** A build made here comes first, and then the one that the package brought along. */
export function requireAddon(): unknown {
  const system = `${process.platform}-${process.arch}`;
  const problems: string[] = [];
  for (const folder of [join('build', 'Release'), join('prebuilds', system)]) {
    const path = join(__dirname, '..', folder, 'vma.node');
    try {
      // eslint-disable-next-line @typescript-eslint/no-require-imports
      if (existsSync(path)) return require(path);
    } catch (error) {
      problems.push((error as Error).message);
    }
  }
  const why = problems.join('; ') || `the package has none for ${system}, and none was built`;
  const message =
    `The native addon could not be loaded: ${why}. ` +
    'Run `npx vma build`, which needs Python, make and a C++20 compiler.';
  throw codedError('ERR_VMA_UNSUPPORTED', message);
}

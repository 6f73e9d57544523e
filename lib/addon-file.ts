// Finds the addon's file for this system, and loads it.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { bundledError } from './bundle-check';
import { codedError } from './errors';

const SYSTEM = `${process.platform}-${process.arch}`;

// Tools that trace a program's files, such as @vercel/nft, can follow each of these paths only while
// it is one expression, outside any list.
const BUILT_HERE = join(__dirname, '..', 'build', 'Release', 'vma.node');
const PREBUILT = join(__dirname, '..', 'prebuilds', SYSTEM, 'vma.node');

/** In a bundle, `__dirname` is the bundle's folder or a made-up one, and not this file's. */
export function isBundled(): boolean {
  return !existsSync(join(__dirname, 'addon-file.js'));
}

export function requireAddon(): unknown {
  const problems: string[] = [];
  for (const path of [BUILT_HERE, PREBUILT]) {
    try {
      // A bundler would take a plain `require` for its own.
      if (existsSync(path)) return createRequire(path)(path);
    } catch (error) {
      problems.push((error as Error).message);
    }
  }
  if (isBundled()) throw bundledError();
  const why = problems.join('; ') || `the package has none for ${SYSTEM}, and none was built`;
  const message =
    `The native addon could not be loaded: ${why}. ` +
    'Run `npx vma build`, which needs Python, make and a C++20 compiler.';
  throw codedError('ERR_VMA_UNSUPPORTED', message);
}

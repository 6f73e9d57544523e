import { isBundled } from './addon-file';
import { bundledError } from './bundle-check';
import { codedError } from './errors';

/**
 * Loads an optional peer for one of the package's extra entries, or says how to get it. `load` is a
 * `require` with the name spelled out, so that tools which trace a program's files find the peer.
 */
export function requirePeer<M>(name: string, entry: string, load: () => M): M {
  try {
    return load();
  } catch (cause) {
    if (isBundled()) throw bundledError({ cause });
    const isMissing = (cause as NodeJS.ErrnoException).code === 'MODULE_NOT_FOUND';
    const problem = isMissing ? `: npm install ${name}` : ', which is installed but fails to load';
    const message = `virtual-multi-array/${entry} needs the package ${name}${problem}`;
    throw codedError('ERR_VMA_UNSUPPORTED', message, { cause });
  }
}

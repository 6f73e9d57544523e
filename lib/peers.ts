import { codedError } from './errors';

/** Loads an optional peer for one of the package's extra entries, or says how to get it. */
export function requirePeer<M>(name: string, entry: string): M {
  try {
    // eslint-disable-next-line @typescript-eslint/no-require-imports
    return require(name) as M;
  } catch (cause) {
    const message = `virtual-multi-array/${entry} needs the package ${name}: npm install ${name}`;
    throw codedError('ERR_VMA_UNSUPPORTED', message, { cause });
  }
}

import { lstatSync, readlinkSync, realpathSync, type Stats, statSync } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import { invalidArgument } from '../../errors';
import { absolutePath } from '../paths';

/** The file that a save creates or replaces. */
export interface Destination {
  /** Absolute, and without links. */
  readonly path: string;
  /** Equal for all paths to this place. */
  readonly key: string;
  /** The file that is there now. */
  readonly old: Stats | undefined;
}

/** As many symbolic links as Linux follows. */
const MAX_LINKS = 40;

/**
 * Follows `given` to its end, since a rename would replace a link and not the file behind it. This
 * is synchronous so that a save knows at its call where it lands, and which saves come before it.
 */
export function findDestination(given: string): Destination {
  let next = given;
  let folder: string | undefined;
  for (let links = 0; links <= MAX_LINKS && !namesFolder(next); links++) {
    const absolute = absolutePath(next, folder);
    // The plain `realpathSync` shortens `link/..` to nothing before it looks at the link.
    folder = realpathSync.native(dirname(absolute));
    const path = join(folder, basename(absolute));
    const old = lstatSync(path, { throwIfNoEntry: false });
    if (!old || old.isFile()) return { path, key: keyOf(folder, basename(path)), old };
    if (!old.isSymbolicLink()) break;
    next = readlinkSync(path);
  }
  throw invalidArgument('path', 'a regular file or a new name', given);
}

/**
 * Whether it ends in `/`, `/.` or `/..`, as no file's path can. On Windows, a path loses such an
 * end when it is made absolute.
 */
function namesFolder(path: string): boolean {
  return /(^|\/)\.{0,2}$/.test(path.replaceAll(sep, '/'));
}

/**
 * A folder may be mounted twice, and a file system may ignore case and Unicode's forms. Where two
 * different files get one key, the only cost is that their saves end one after the other.
 */
function keyOf(folder: string, name: string): string {
  const { dev, ino } = statSync(folder, { bigint: true });
  return `${dev}/${ino}/${name.normalize().toLowerCase()}`;
}

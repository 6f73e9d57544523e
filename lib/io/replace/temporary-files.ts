// A save locks its temporary file. The system ends the lock when the thread or process dies, so a
// temporary file without a lock is abandoned. Unlike a process id in the file's name, that holds
// across containers, restarts and worker threads.
import { randomBytes } from 'node:crypto';
import { constants, type FileHandle, lstat, open, readdir, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { loadAddon } from '../../native';
import { ignoring } from '../refusals';

export interface TemporaryFile {
  readonly path: string;
  /** Holds the lock: keep it open until the file has been renamed. */
  readonly handle: FileHandle;
}

const TEMPORARY_NAME = /\.vma-[0-9a-f]{12}\.tmp$/;
/** Of the destination's name. A file's whole name has a limit. */
const KEPT_CHARACTERS = 60;
/** A folder with more entries isn't listed at every save, or filling it would take quadratic time. */
const ENTRIES_PER_SAVE = 100;

/** For each folder that was listed lately, how many more saves go by before the next listing. */
const savesToSkip = new Map<string, number>();

export function temporaryPathBeside(destination: string): string {
  const stem = basename(destination).slice(0, KEPT_CHARACTERS);
  return join(dirname(destination), `${stem}.vma-${randomBytes(6).toString('hex')}.tmp`);
}

/** A new, empty, locked file beside `destination`. */
export async function createTemporaryFile(
  destination: string,
  mode: number,
): Promise<TemporaryFile> {
  for (;;) {
    const path = temporaryPathBeside(destination);
    const handle = await open(path, 'wx', mode);
    let isOurs = false;
    try {
      // Until it is locked, another save may take it for abandoned. Then we begin again.
      const lock = loadAddon().tryLockFile(handle.fd, true);
      isOurs = lock !== 'busy' && (await exists(path));
      if (isOurs) return { path, handle };
    } finally {
      if (!isOurs) await discard({ path, handle });
    }
  }
}

/** Removes the file. It never fails, so that the error which made it useless is the one reported. */
export async function discard({ path, handle }: TemporaryFile): Promise<void> {
  // Not awaited: closing waits for a sync that is under way, which can take seconds.
  handle.close().catch(() => {});
  await rm(path, { force: true }).catch(() => {});
}

/** Removes what dead saves have left in a folder. It never fails: a save doesn't depend on it. */
export async function removeAbandonedFiles(folder: string): Promise<void> {
  const skips = savesToSkip.get(folder) ?? 0;
  if (skips > 0) {
    savesToSkip.set(folder, skips - 1);
    return;
  }
  savesToSkip.set(folder, Infinity); // Saves that begin meanwhile leave the work to this one.
  const names = await readdir(folder).catch(() => []);
  for (const name of names.filter((it) => TEMPORARY_NAME.test(it))) {
    await removeIfUnlocked(join(folder, name)).catch(() => {});
  }
  if (names.length < ENTRIES_PER_SAVE) savesToSkip.delete(folder);
  else savesToSkip.set(folder, Math.floor(names.length / ENTRIES_PER_SAVE));
}

async function removeIfUnlocked(path: string): Promise<void> {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const handle = await open(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
  try {
    if (loadAddon().tryLockFile(handle.fd, false) === 'locked') await rm(path);
  } finally {
    await handle.close();
  }
}

async function exists(path: string): Promise<boolean> {
  return (await lstat(path).catch(ignoring('ENOENT'))) !== undefined;
}

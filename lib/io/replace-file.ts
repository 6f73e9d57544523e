import { randomBytes } from 'node:crypto';
import type { Stats } from 'node:fs';
import { type FileHandle, lstat, open, readlink, realpath, rename, rm } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { invalidArgument } from '../errors';
import { codeOf } from './refusals';

export type Append = (pieces: readonly Uint8Array[]) => Promise<void>;

/** As many symbolic links as Linux follows. */
const MAX_LINKS = 40;

/**
 * Writes a new file beside `path`, syncs it and renames it into place, so that `path` is at all
 * times either the old file or the whole new one. The old file's permissions are kept.
 */
export async function replaceFile(
  path: string,
  signal: AbortSignal | undefined,
  write: (append: Append) => Promise<void>,
): Promise<void> {
  const { target, old } = await follow(path);
  const folder = dirname(target);
  // The name is cut because a file's whole name has a limit.
  const name = `${basename(target).slice(0, 60)}.${randomBytes(6).toString('hex')}.tmp`;
  const temporary = join(folder, name);
  const handle = await open(temporary, 'wx', old ? 0o600 : 0o666);
  try {
    try {
      await write((pieces) => appendAll(handle, pieces));
      if (old) await inherit(handle, old);
      await handle.sync();
    } finally {
      await handle.close();
    }
    signal?.throwIfAborted();
    await rename(temporary, target);
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  }
  await syncFolder(folder);
}

/** Where `path` leads: a rename would replace a link, not the file behind it. */
async function follow(path: string): Promise<{ target: string; old: Stats | undefined }> {
  let target = path;
  for (let links = 0; links <= MAX_LINKS; links++) {
    const folder = await realpath(dirname(target));
    target = join(folder, basename(target));
    const old = await lstat(target).catch(ignoring('ENOENT'));
    if (!old || old.isFile()) return { target, old };
    if (!old.isSymbolicLink()) break;
    target = resolve(folder, await readlink(target));
  }
  throw invalidArgument('path', 'a regular file or a new name', path);
}

async function appendAll(handle: FileHandle, pieces: readonly Uint8Array[]): Promise<void> {
  for (const bytes of pieces) {
    for (let done = 0; done < bytes.length;) {
      done += (await handle.write(bytes, done, bytes.length - done)).bytesWritten;
    }
  }
}

/** Only root may give a file away, and some file systems have neither owners nor modes. */
async function inherit(handle: FileHandle, old: Stats): Promise<void> {
  const notPossible = ignoring('EPERM', 'EINVAL', 'ENOTSUP', 'ENOSYS');
  await handle.chown(old.uid, old.gid).catch(notPossible);
  await handle.chmod(old.mode & 0o777).catch(notPossible);
}

/** Makes the rename last. Windows and some file systems cannot sync a folder. */
async function syncFolder(folder: string): Promise<void> {
  const notPossible = ignoring('EPERM', 'EACCES', 'EISDIR', 'EINVAL', 'ENOTSUP');
  const handle = await open(folder, 'r').catch(notPossible);
  try {
    await handle?.sync().catch(notPossible);
  } finally {
    await handle?.close();
  }
}

function ignoring(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (codes.includes(codeOf(error) ?? '')) return undefined;
    throw error;
  };
}

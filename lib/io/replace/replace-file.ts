import type { Stats } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { dirname } from 'node:path';
import { unlessAborted } from '../abort';
import { ignoring } from '../refusals';
import type { Destination } from './destination';
import { renameOver } from './rename-over';
import { createTemporaryFile, discard, removeAbandonedFiles } from './temporary-files';

export type Append = (pieces: readonly Uint8Array[]) => Promise<void>;

export interface Replacement {
  readonly destination: Destination;
  /** The new file is written meanwhile, but takes its place only after these. */
  readonly earlierSaves: Promise<void>;
  readonly signal: AbortSignal;
}

/**
 * Writes a new file beside the destination, syncs it and renames it into place, so that the
 * destination is at all times either the old file or the whole new one (but see rename-over.ts for
 * an open file on Windows). The old file's permissions are kept.
 */
export async function replaceFile(
  { destination: { path, old }, earlierSaves, signal }: Replacement,
  write: (append: Append) => Promise<void>,
): Promise<void> {
  const folder = dirname(path);
  await unlessAborted(removeAbandonedFiles(folder), signal);
  const temporary = await createTemporaryFile(path, old ? 0o600 : 0o666);
  const { handle } = temporary;
  try {
    await write((pieces) => appendAll(handle, pieces));
    if (old) await inherit(handle, old);
    await unlessAborted(handle.sync(), signal);
    await unlessAborted(earlierSaves, signal);
    signal.throwIfAborted();
    await renameOver(temporary.path, path);
  } catch (error) {
    await discard(temporary);
    throw error;
  }
  await handle.close();
  await syncFolder(folder);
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

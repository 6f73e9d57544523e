// Windows refuses, with EPERM, to rename a file over one that is open, even just for reading. But
// it lets an open file be moved and removed, unless the program that opened it has forbidden that.
import { rename, rm } from 'node:fs/promises';
import { setTimeout } from 'node:timers/promises';
import { codedError } from '../../errors';
import { codeOf } from '../refusals';

/** A virus scanner or an indexer lets go of a file soon, so we wait this long for it, in steps. */
const PAUSES_MILLIS = [10, 30, 100, 300, 600];

/** Renames `source` to `destination`. Whoever has the old file open goes on reading the old one. */
export async function renameOver(source: string, destination: string): Promise<void> {
  try {
    await rename(source, destination);
  } catch (error) {
    if (codeOf(error) !== 'EPERM') throw error;
    await renameInTwoSteps(source, destination);
  }
}

async function renameInTwoSteps(source: string, destination: string): Promise<void> {
  // Not a temporary file's name: if we die between the steps, no later save may remove it.
  const aside = `${source}.old`;
  await moveAside(destination, aside);
  try {
    await rename(source, destination);
  } catch (error) {
    await rename(aside, destination);
    throw error;
  }
  await rm(aside).catch(() => {}); // The save has succeeded all the same.
}

async function moveAside(path: string, aside: string, attempt = 0): Promise<void> {
  try {
    await rename(path, aside);
  } catch (cause) {
    if (codeOf(cause) !== 'EBUSY') throw cause;
    if (attempt === PAUSES_MILLIS.length) {
      const message = `Cannot replace ${path}: another program has it open. Close it there first`;
      throw codedError('ERR_VMA_BUSY', message, { cause });
    }
    await setTimeout(PAUSES_MILLIS[attempt]);
    await moveAside(path, aside, attempt + 1);
  }
}

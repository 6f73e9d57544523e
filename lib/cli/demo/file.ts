// The demo's first half: a file's bytes go to the cards and come back.
import { createHash } from 'node:crypto';
import { open, stat } from 'node:fs/promises';
import { type Card, u8, VirtualMultiArray } from '../../index';
import { MiB } from '../format';
import type { Output } from '../output';
import { Stopwatch } from '../stopwatch';

const CACHE_BYTES = 4 * MiB;
const STEP_BYTES = 4 * MiB;

export interface FileResult {
  path: string;
  bytes: number;
  cacheBytes: number;
  /** The rates count the array's calls alone, not the disk or the hashing. */
  writeBytesPerSecond: number;
  readBytesPerSecond: number;
  sha256In: string;
  sha256Out: string;
  intact: boolean;
  rssBytes: number;
}

interface Pass {
  sha256: string;
  bytesPerSecond: number;
}

export async function storeFile(path: string, cards: Card[], output: Output): Promise<FileResult> {
  const stats = await stat(path);
  if (!stats.isFile()) throw new Error(`${path} is not a regular file`);

  using array = new VirtualMultiArray(u8, stats.size, { cards, cacheBytes: CACHE_BYTES });
  const stored = await copyIn(path, array, output);
  const fetched = copyOut(array, output);
  return {
    path,
    bytes: array.length,
    cacheBytes: array.stats().cacheBytes,
    writeBytesPerSecond: stored.bytesPerSecond,
    readBytesPerSecond: fetched.bytesPerSecond,
    sha256In: stored.sha256,
    sha256Out: fetched.sha256,
    intact: stored.sha256 === fetched.sha256,
    rssBytes: process.memoryUsage.rss(),
  };
}

async function copyIn(
  path: string,
  array: VirtualMultiArray<number>,
  output: Output,
): Promise<Pass> {
  const hash = createHash('sha256');
  const watch = new Stopwatch();
  using buffer = array.allocate(STEP_BYTES);
  await using file = await open(path);
  for (let at = 0; at < array.length;) {
    output.progress('Storing the file', at / array.length);
    const { bytesRead } = await file.read(buffer.bytes, 0, Math.min(STEP_BYTES, array.length - at));
    if (bytesRead === 0) throw new Error(`${path} ended after ${at} of its ${array.length} bytes`);
    const piece = buffer.subarray(0, bytesRead);
    hash.update(piece.bytes);
    watch.time(() => array.write(at, piece));
    at += bytesRead;
  }
  watch.time(() => array.flush());
  return { sha256: hash.digest('hex'), bytesPerSecond: watch.perSecond(array.length) };
}

function copyOut(array: VirtualMultiArray<number>, output: Output): Pass {
  const hash = createHash('sha256');
  const watch = new Stopwatch();
  using buffer = array.allocate(STEP_BYTES);
  for (let at = 0; at < array.length; at += STEP_BYTES) {
    output.progress('Reading it back', at / array.length);
    const piece = buffer.subarray(0, Math.min(STEP_BYTES, array.length - at));
    watch.time(() => array.read(at, piece.length, piece));
    hash.update(piece.bytes);
  }
  return { sha256: hash.digest('hex'), bytesPerSecond: watch.perSecond(array.length) };
}

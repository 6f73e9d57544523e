// How a shared array gets from one thread to another.
import type { Codec } from '../codec/codec';
import { fingerprint } from '../codec/layout';
import { kindOf } from '../codec/memory';
import { differenceOf, type Outline, outlineOf } from '../codec/describe/outline';
import { THIS_COPY } from '../copies';
import { codedError, fromOtherCopy, invalidArgument } from '../errors';
import { loadAddon } from '../native';
import { ArrayCore } from './core';
import { isShared } from './shared-memory';

declare const element: unique symbol;

/** Opaque. It survives `postMessage` and `workerData`, and does not keep the array open. */
export interface SharedHandle<T> {
  readonly [element]: T;
}

/** Shared memory and an id, never a pointer: a stale handle can't reach freed memory. */
interface Contents {
  /** Of the package that made it. Each copy's addon knows only its own arrays. */
  folder: string;
  id: number;
  layout: Outline;
  maxLength: number | undefined;
  pageSize: number;
  maxPendingCalls: number;
  frames: Uint8Array;
  table: Uint8Array;
}

export function share<T>(core: ArrayCore<T>): SharedHandle<T> {
  core.schedule.checkOpen();
  if (!core.shared) {
    throw codedError('ERR_VMA_UNSUPPORTED', 'Only an array made with `shared: true` can be shared');
  }
  const { id, pageSize, maxPendingCalls, memory } = core;
  const { folder } = THIS_COPY;
  const layout = outlineOf(core.codec);
  const maxLength = core.isResizable ? core.maxLength : undefined;
  const contents: Contents = {
    folder,
    id,
    layout,
    maxLength,
    pageSize,
    maxPendingCalls,
    ...memory,
  };
  return Object.freeze(contents) as unknown as SharedHandle<T>;
}

export function attach<T>(codec: Codec<T>, given: unknown): ArrayCore<T> {
  const { id, layout, frames, table, ...settings } = checkHandle(given);
  if (layout.fingerprint !== fingerprint(codec)) {
    const difference = differenceOf(outlineOf(codec), layout);
    const message = `Expected the creator's layout for codec: ${difference}`;
    throw codedError('ERR_VMA_INVALID_ARG', message);
  }
  const handle = loadAddon().attachArray(id, codec.size, frames, table);
  const memory = { frames, table };
  return new ArrayCore(codec, { ...settings, handle, memory, shared: true });
}

function checkHandle(given: unknown): Contents {
  const contents = { ...(given as Contents) };
  const isMemory = (bytes: Uint8Array): boolean =>
    kindOf(bytes) === 'Uint8Array' && isShared(bytes);
  const isGenuine =
    Number.isSafeInteger(contents.id) &&
    Number.isSafeInteger(contents.pageSize) &&
    typeof contents.layout?.fingerprint === 'string' &&
    isMemory(contents.frames) &&
    isMemory(contents.table);
  if (!isGenuine) throw invalidArgument('handle', 'a handle from share()', given);
  const { folder = THIS_COPY.folder } = contents;
  if (folder !== THIS_COPY.folder) throw fromOtherCopy('handle', 'a handle from share()', folder);
  return contents;
}

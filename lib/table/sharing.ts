// How a shared table gets from one thread to another.
import { attach, share } from '../array/sharing';
import type { Codec } from '../codec/codec';
import { codedError, invalidArgument } from '../errors';
import { TableCore } from './core';
import { chooseKey } from './key';

declare const row: unique symbol;

/** Opaque. It survives `postMessage` and `workerData`, and does not keep the table open. */
export interface SharedTableHandle<T, K> {
  readonly [row]: [T, K];
}

interface Contents {
  rows: unknown;
  key: string;
}

export function shareTable<T, K>(core: TableCore<T>): SharedTableHandle<T, K> {
  core.checkOpen();
  if (!core.rows.shared) {
    throw codedError('ERR_VMA_UNSUPPORTED', 'Only a table made with `shared: true` can be shared');
  }
  const contents: Contents = { rows: share(core.rows), key: core.key.path };
  return Object.freeze(contents) as unknown as SharedTableHandle<T, K>;
}

export function attachTable<T>(codec: Codec<T>, given: unknown): TableCore<T> {
  const contents = { ...(given as Contents) };
  if (typeof contents.key !== 'string') {
    throw invalidArgument('handle', "a handle from a table's share()", given);
  }
  const rows = attach(codec, contents.rows);
  try {
    return new TableCore(rows, chooseKey(codec, contents.key), rows.addon.attachTable(rows.handle));
  } catch (error) {
    rows.schedule.close();
    throw error;
  }
}

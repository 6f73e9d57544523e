// Which field may be a table's key, and its bytes. Nothing here loads the addon.
import type { Codec } from '../codec/codec';
import { atOffset } from '../codec/definition';
import { describeBriefly } from '../codec/describe/describe';
import { layoutOf } from '../codec/layout';
import { within } from '../codec/misfit';
import { resolvePath } from '../codec/path';
import { storerOf, type Storer } from '../codec/store';
import { codedError, describe, invalidArgument } from '../errors';

export const MAX_KEY_BYTES = 256;

export interface KeyField {
  readonly path: string;
  readonly codec: Codec<unknown>;
  readonly offset: number;
  readonly size: number;
  readonly store: Storer<unknown>;
}

/** Checks the option `key`. Two such keys are equal when their bytes are. */
export function chooseKey(row: Codec<unknown>, path: unknown): KeyField {
  if (typeof path !== 'string') throw invalidArgument('key', "a field's name", path);
  const { codec, offset } = resolvePath(row, path, 'key');
  const layout = layoutOf(codec);
  const isInteger = layout?.kind === 'scalar' && /^[iu]/.test(layout.name);
  const found = `the type of ${describe(path)} is ${describeBriefly(codec)}`;
  if (!isInteger && !['utf8', 'bytes', 'enum'].includes(layout?.kind ?? '')) {
    const message = `Expected an integer, utf8, bytes or enumOf field for key, but ${found}`;
    throw codedError('ERR_VMA_INVALID_ARG', message);
  }
  if (codec.size > MAX_KEY_BYTES) {
    const message = `A key takes at most ${MAX_KEY_BYTES} bytes, but ${found}`;
    throw codedError('ERR_VMA_OUT_OF_RANGE', message);
  }
  return { path, codec, offset, size: codec.size, store: storerOf(codec) };
}

/** Writes a user's key at the start of `view`, or throws if its codec can't hold it. */
export function encodeKey({ store }: KeyField, view: DataView, key: unknown): void {
  try {
    store(view, atOffset, 0, key);
  } catch (error) {
    throw within(error, '', 'key');
  }
}

/** For one thread's own queue, where a collision only makes a read wait. It is a small integer. */
export function tagOf({ size }: KeyField, bytes: Uint8Array, offset: number): number {
  let tag = 0;
  for (let at = offset; at < offset + size; at++) tag = Math.imul(tag ^ bytes[at], 0x2c9277b5) + 1;
  return tag >>> 2;
}

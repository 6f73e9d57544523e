import type { Codec } from './codec';
import { readerOf } from './definition';
import { layoutOf } from './layout';
import { bytesAt, viewOf } from './memory';

/**
 * Decodes from memory that the library will use again. A user's `decode` gets a copy of its bytes,
 * since it might keep a view of them, or make a call that changes them.
 */
export function decoderOf<V>(codec: Codec<V>): Codec<V>['decode'] {
  if (layoutOf(codec)) return readerOf(codec);
  const { size } = codec;
  return (view, offset) => codec.decode(viewOf(bytesAt(view, offset, size).slice()), 0);
}

// Writing a value in two steps: first everything that can fail or run a user's code, then the
// bytes. A cache needs that, since a getter could evict the page between the lookup and the store.
import type { Codec } from './codec';
import { atOffset, definitionOf, type Storer, type Writer } from './definition';
import { allocateScratch, copyBytes, zeroBytes } from './memory';

export type { Storer };

const usersStorers = new WeakMap<object, unknown>();

export function storerOf<T>(codec: Codec<T>): Storer<T> {
  const known = definitionOf(codec)?.store ?? (usersStorers.get(codec) as Storer<T> | undefined);
  if (known) return known;
  const { size } = codec;
  const store = throughScratch<T>(size, (scratch, offset, value) => {
    zeroBytes(scratch, offset, size);
    codec.encode(scratch, offset, value);
  });
  usersStorers.set(codec, store);
  return store;
}

/** A user's `encode` only ever sees scratch of its own size, so it cannot spill on a neighbour. */
export function writerOf<T>(codec: Codec<T>): Writer<T> {
  return definitionOf(codec)?.write ?? writerFrom(storerOf(codec));
}

export function writerFrom<T>(store: Storer<T>): Writer<T> {
  return (view, offset, value) => {
    store(view, atOffset, offset, value);
  };
}

/** A Storer that lets `write` fill scratch memory, all of it, and then copies that into place. */
export function throughScratch<T>(size: number, write: Writer<T>): Storer<T> {
  let spare: DataView | undefined;
  return (view, locate, index, value) => {
    // A call made from inside `write` finds no spare and makes its own.
    const scratch = spare ?? allocateScratch(size);
    spare = undefined;
    try {
      write(scratch, 0, value);
      const offset = locate(index);
      copyBytes(scratch, view, offset, size);
      return offset;
    } finally {
      spare = scratch;
    }
  };
}

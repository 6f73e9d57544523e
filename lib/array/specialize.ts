type Factory<P, R> = (parts: P) => R;

const copies = new WeakMap<object, Map<unknown, unknown>>();
let copyCount = 0;

/**
 * Calls a copy of `factory` that is kept for this codec alone. V8 records types for each piece of
 * source, so a hit path that served every codec would stop inlining their decoders. Where code
 * can't be made from text, or a bundler has tied the source to its own helpers, the original serves.
 */
export function specialize<P, R>(factory: Factory<P, R>, codec: object, parts: P): R {
  const ofCodec = copies.get(codec) ?? new Map<unknown, unknown>();
  copies.set(codec, ofCodec);
  try {
    if (!ofCodec.has(factory)) {
      // The number keeps V8's compilation cache from handing back an earlier copy.
      ofCodec.set(factory, new Function(`'use strict'; return ${factory}; // ${copyCount++}`)());
    }
    return (ofCodec.get(factory) as Factory<P, R>)(parts);
  } catch {
    ofCodec.set(factory, factory);
    return factory(parts);
  }
}

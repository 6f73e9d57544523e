type Factory<P, R> = (parts: P) => R;

const copies = new WeakMap<object, Map<unknown, unknown>>();
let copyCount = 0;

/**
 * Calls a copy of `factory` that is kept for `owner` alone. V8 records types for each piece of source,
 * and takes a closure's variables as constants only if no other closure has the same source. Where
 * code can't be made from text, or a bundler has tied the source to its own helpers, the original
 * serves.
 */
export function specialize<P, R>(factory: Factory<P, R>, owner: object, parts: P): R {
  const ofOwner = copies.get(owner) ?? new Map<unknown, unknown>();
  copies.set(owner, ofOwner);
  try {
    if (!ofOwner.has(factory)) {
      // The number keeps V8's compilation cache from handing back an earlier copy.
      ofOwner.set(factory, new Function(`'use strict'; return ${factory}; // ${copyCount++}`)());
    }
    return (ofOwner.get(factory) as Factory<P, R>)(parts);
  } catch {
    ofOwner.set(factory, factory);
    return factory(parts);
  }
}

/** Calls `compute` once for each object, and keeps the result for as long as that object lives. */
export function memoized<K extends object, R>(compute: (key: K) => R): (key: K) => R {
  const results = new WeakMap<K, R>();
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return results.get(key) as R;
  };
}

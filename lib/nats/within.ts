/** What `promise` gives if it settles within `millis`, and else undefined. */
export function within<R>(millis: number, promise: Promise<R>): Promise<R | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, Math.max(millis, 0), undefined);
    promise.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

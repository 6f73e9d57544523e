// Planning a job takes as long as a card needs to read 200 MB. So, like a prepared statement, a job
// that has ended is kept for the next call that needs the same commands.

/** For one operation on one array. */
const MAX_IDLE_JOBS = 8;

/** `P` is a job, with whatever its operation needs to run it again. */
export class IdleJobs<P> {
  /** Held weakly, since a job keeps all the arrays that it uses alive. */
  readonly #byArray = new WeakMap<object, WeakRef<Map<string, P>>>();

  take(array: object, key: string): P | undefined {
    const jobs = this.#byArray.get(array)?.deref();
    const planned = jobs?.get(key);
    jobs?.delete(key);
    return planned;
  }

  keep(array: object, key: string, planned: P): void {
    let jobs = this.#byArray.get(array)?.deref();
    if (!jobs || jobs.size === MAX_IDLE_JOBS) {
      jobs = new Map();
      this.#byArray.set(array, new WeakRef(jobs));
    }
    jobs.set(key, planned);
  }
}

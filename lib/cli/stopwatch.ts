/** Adds up the time of the work given to it, and leaves out what happens in between. */
export class Stopwatch {
  #seconds = 0;

  time(work: () => unknown): void {
    const start = performance.now();
    work();
    this.#seconds += (performance.now() - start) / 1e3;
  }

  perSecond(amount: number): number {
    return amount === 0 ? 0 : amount / this.#seconds;
  }

  nanosEach(count: number): number {
    return (this.#seconds * 1e9) / count;
  }
}

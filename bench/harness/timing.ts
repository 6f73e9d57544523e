// Clocks, medians and warm-ups. Our rows and their peers are timed by the same functions.

/** bench/cub and bench/ceiling warm up for as long. */
const WARM_UP = { millis: 100, calls: 200 };
const CALL_SAMPLES = 9;

export function secondsOf(work: () => unknown): number {
  const start = performance.now();
  work();
  return (performance.now() - start) / 1e3;
}

export async function secondsOfAsync(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1e3;
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

export function percentile(values: readonly number[], percent: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil((values.length * percent) / 100) - 1];
}

/** The median of what `sample` returns. It runs once more first, as sample 0, to warm up. */
export function medianOf(samples: number, sample: (index: number) => number): number {
  return median(Array.from({ length: samples + 1 }, (_, index) => sample(index)).slice(1));
}

export async function medianOfAsync(
  samples: number,
  sample: (index: number) => Promise<number>,
): Promise<number> {
  const values: number[] = [];
  for (let index = 0; index <= samples; index++) values.push(await sample(index));
  return median(values.slice(1));
}

/**
 * Gets a loop compiled as it is in a program that has run for a while. One long call would stay in
 * on-stack-replacement code, which can be twice as slow, so this makes many short ones, each over
 * the next few numbers below `length`.
 */
export function warmUp(loop: (start: number, end: number) => unknown, length: number): void {
  const stride = Math.min(64, length);
  for (let call = 0; call < 8000; call++) {
    const start = (call * stride) % (length - stride + 1);
    loop(start, start + stride);
  }
}

/** Makes a call once, which compiles its kernels, and then many times, as a busy program does. */
export async function warmUpCall(call: () => Promise<unknown>): Promise<void> {
  await call();
  const deadline = performance.now() + WARM_UP.millis;
  for (let calls = 0; calls < WARM_UP.calls && performance.now() < deadline; calls++) await call();
}

/**
 * The median seconds from a call to its promise, warm. `prepare` runs before each call, untimed. It
 * must not be used with a call that leaves work behind, which would then be done off the clock.
 */
export async function timeCall(
  call: () => Promise<unknown>,
  prepare?: () => Promise<unknown>,
): Promise<number> {
  const sample = async (): Promise<number> => {
    await prepare?.();
    return secondsOfAsync(call);
  };
  await warmUpCall(sample);
  return medianOfAsync(CALL_SAMPLES, sample);
}

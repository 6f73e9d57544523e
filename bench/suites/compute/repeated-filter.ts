// `filter` as a program that calls it again and again meets it. Each call makes an array, and the
// driver wipes the memory of each one that is closed. Both costs belong in the time.
import { keepLow, MIDDLE, verifyEqual, type Words } from '../../data/words';
import { timeCall } from '../../harness/timing';

/** Several, because a median of single calls would hide a cost that only some of them pay. */
const CALLS_PER_SAMPLE = 4;

export class RepeatedFilter implements Disposable {
  readonly #source: Words;
  #result: Words | undefined;

  constructor(source: Words) {
    this.#source = source;
  }

  /** Closes the last result, and keeps the words below `MIDDLE` in a new one. */
  async run(): Promise<void> {
    this.#result?.close();
    this.#result = await this.#source.filter({ lt: MIDDLE });
  }

  /** The seconds that one `run` takes, with no pause between runs. */
  async time(): Promise<number> {
    const seconds = await timeCall(async () => {
      for (let call = 0; call < CALLS_PER_SAMPLE; call++) await this.run();
    });
    return seconds / CALLS_PER_SAMPLE;
  }

  /** Throws unless the last result is right for a source that holds `words`. */
  async verify(words: Uint32Array): Promise<void> {
    if (this.#result === undefined) throw new Error('There is no result to verify');
    const expected = new Uint32Array(words.length);
    await verifyEqual(this.#result, expected.subarray(0, keepLow(words, expected)));
  }

  [Symbol.dispose](): void {
    this.#result?.close();
  }
}

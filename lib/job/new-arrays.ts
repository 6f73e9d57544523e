import { ArrayCore } from '../array/core';
import type { ArrayOptions } from '../array/options';
import type { Call } from '../array/schedule/call';
import { resultOf, type Routine } from '../array/schedule/task';
import type { Codec } from '../codec/codec';

/** Makes arrays within a call, without blocking. All that the call doesn't hand over are closed. */
export class NewArrays<T> implements Disposable {
  readonly #codec: Codec<T>;
  readonly #settings: { options: ArrayOptions; zeroed: boolean };
  readonly #made = new Set<ArrayCore<T>>();
  #isDisposed = false;

  /** Without `zeroed`, the call must write every element before a user gets the array. */
  constructor(codec: Codec<T>, options: ArrayOptions, { zeroed }: { zeroed: boolean }) {
    this.#codec = codec;
    this.#settings = { options, zeroed };
  }

  *make(call: Call, length: number): Routine<ArrayCore<T>> {
    const making = call.submit<ArrayCore<T> | undefined>((done) =>
      ArrayCore.createAsync(this.#codec, length, this.#settings, (error, core) => {
        if (core) this.#made.add(core);
        if (this.#isDisposed) this[Symbol.dispose](); // The call was aborted meanwhile.
        done(error, core);
      }),
    );
    return (yield* resultOf(making)) as ArrayCore<T>;
  }

  handOver(core: ArrayCore<T>): void {
    this.#made.delete(core);
  }

  [Symbol.dispose](): void {
    this.#isDisposed = true;
    for (const core of this.#made) core.schedule.close();
    this.#made.clear();
  }
}

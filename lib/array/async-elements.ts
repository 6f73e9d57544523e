// getAsync, setAsync and updateAsync. The cache answers what it can, and the rest joins a batch.
import { checkFunction, checkIndex } from '../checks';
import { atOffset } from '../codec/definition';
import { allocateBytes, viewOf } from '../codec/memory';
import { storerOf } from '../codec/store';
import type { ArrayCore } from './core';
import { ElementBatch, type RequestKind } from './element-batch';
import type { Elements } from './elements';

// A promise's executor turns what it throws into a rejection, for less than an async function costs.
export class AsyncElements<T> {
  readonly #core: ArrayCore<T>;
  readonly #elements: Elements<T>;
  #batch: ElementBatch<T> | undefined;
  #scratch: DataView | undefined;

  constructor(core: ArrayCore<T>, elements: Elements<T>) {
    this.#core = core;
    this.#elements = elements;
  }

  get(index: number): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.#isHit(index, false)) return resolve(this.#elements.cached.get(index));
      this.#batchFor('get', index).addGet({ index, resolve, reject });
    });
  }

  set(index: number, value: T): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#isHit(index, true)) return resolve(this.#elements.cached.set(index, value));
      const { codec, elementBytes, order } = this.#core;
      const scratch = (this.#scratch ??= viewOf(allocateBytes(elementBytes)));
      storerOf(codec)(scratch, atOffset, 0, value);
      order.checkOpen(); // The value's getters have run.
      this.#batchFor('set', index).addSet({ index, resolve, reject }, scratch);
    });
  }

  update(index: number, change: (value: T) => T): Promise<T> {
    return new Promise((resolve, reject) => {
      checkFunction('change', change);
      if (this.#isHit(index, true)) return resolve(this.#elements.update(index, change));
      this.#batchFor('update', index).addUpdate({ index, change, resolve, reject });
    });
  }

  /** Also checks the call. */
  #isHit(index: number, writes: boolean): boolean {
    const core = this.#core;
    core.order.checkOpen();
    checkIndex('index', index, core.length);
    return index < core.order.limits[+writes] && core.table.has(core.pageOf(index));
  }

  #batchFor(kind: RequestKind, index: number): ElementBatch<T> {
    if (this.#batch?.takes(kind, index)) return this.#batch;
    return (this.#batch = new ElementBatch(this.#core, this.#elements));
  }
}

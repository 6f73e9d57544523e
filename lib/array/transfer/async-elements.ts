// getAsync, setAsync and updateAsync. The cache answers what it can, and the rest joins a batch.
import { AsyncResource } from 'node:async_hooks';
import { checkFunction, checkIndex } from '../../checks';
import { atOffset } from '../../codec/definition';
import { layoutOf } from '../../codec/layout';
import { allocateBytes, viewOf } from '../../codec/memory';
import { storerOf } from '../../codec/store';
import type { ArrayCore } from '../core';
import { ElementBatch, type RequestKind } from './element-batch';
import { type Elements, isInsideUpdate } from '../cache/elements';

// A promise's executor turns what it throws into a rejection, for less than an async function costs.
export class AsyncElements<T> {
  readonly #core: ArrayCore<T>;
  readonly #elements: Elements<T>;
  readonly #hasUsersCodec: boolean;
  #batch: ElementBatch<T> | undefined;
  #scratch: DataView | undefined;

  constructor(core: ArrayCore<T>, elements: Elements<T>) {
    this.#core = core;
    this.#elements = elements;
    this.#hasUsersCodec = layoutOf(core.codec) === undefined;
  }

  get(index: number): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.#isHit(index, false)) return resolve(this.#elements.cached.get(index));
      const context = this.#hasUsersCodec ? new AsyncResource('VirtualMultiArray') : undefined;
      this.#batchFor('get', index).addGet({ index, resolve, reject, context });
    });
  }

  set(index: number, value: T): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#isHit(index, true)) return resolve(this.#elements.cached.set(index, value));
      const { codec, elementBytes, schedule } = this.#core;
      const scratch = (this.#scratch ??= viewOf(allocateBytes(elementBytes)));
      storerOf(codec)(scratch, atOffset, 0, value);
      schedule.checkOpen(); // The value's getters have run.
      this.#batchFor('set', index).addSet({ index, resolve, reject }, scratch);
    });
  }

  update(index: number, change: (value: T) => T): Promise<T> {
    return new Promise((resolve, reject) => {
      checkFunction('change', change);
      // Inside another update it is queued even on a hit, or a chain of them would fill the stack.
      if (this.#isHit(index, true) && !isInsideUpdate()) {
        return resolve(this.#elements.update(index, change));
      }
      const context = new AsyncResource('VirtualMultiArray');
      this.#batchFor('update', index).addUpdate({ index, change, resolve, reject, context });
    });
  }

  /** Also checks the call. */
  #isHit(index: number, writes: boolean): boolean {
    const core = this.#core;
    core.schedule.checkOpen();
    checkIndex('index', index, core.length);
    return index < core.schedule.limits[+writes] && core.table.has(core.pageOf(index));
  }

  #batchFor(kind: RequestKind, index: number): ElementBatch<T> {
    if (this.#batch?.takes(kind, index)) return this.#batch;
    return (this.#batch = new ElementBatch(this.#core, this.#elements));
  }
}

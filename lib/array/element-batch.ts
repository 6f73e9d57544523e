// Calls on single elements that travel together: a gather and a scatter for each card.
import { allocateBytes, copyBytes, viewOf } from '../codec/memory';
import { READS, runCallback, WRITES } from './call-queue';
import { type Call, type Plan, runCall } from './calls';
import type { ArrayCore } from './core';
import { decoderOf, type Elements } from './elements';
import { keepLoopAwake, type Wait } from './flight';

export type RequestKind = 'get' | 'set' | 'update';

interface Request<R> {
  readonly index: number;
  readonly resolve: (result: R) => void;
  readonly reject: (error: unknown) => void;
}

interface UpdateRequest<T> extends Request<T> {
  readonly change: (value: T) => T;
}

/** One card's sets. They travel apart, so that a lost card fails only its own. */
interface SetGroup {
  readonly requests: Request<void>[];
  values: DataView;
}

/** These bound how long the answers to one batch keep the event loop. */
const MAX_BYTES = 4 * 2 ** 20;
const MAX_REQUESTS = 4096;
/**
 * Waking the engine's thread, and then the event loop, takes longer than a gather. A batch of this
 * many gets is worth keeping both awake for, and each further lot renews its notice to the engine.
 */
const MANY_GETS = 128;

/**
 * Its gets take effect first, then its sets, then its updates. It leaves at the end of the event
 * loop's turn, or as soon as another call stands behind it.
 */
export class ElementBatch<T> implements Wait {
  readonly #core: ArrayCore<T>;
  readonly #elements: Elements<T>;
  /** By card, with holes. */
  readonly #gets: Request<T>[][] = [];
  readonly #sets: SetGroup[] = [];
  readonly #updates: UpdateRequest<T>[] = [];
  readonly #written = new Set<number>();
  #room: number;
  #getCount = 0;
  #tailNumber: number | undefined;
  #isDue = false;

  constructor(core: ArrayCore<T>, elements: Elements<T>) {
    this.#core = core;
    this.#elements = elements;
    this.#room = Math.min(MAX_BYTES / core.elementBytes, MAX_REQUESTS);
  }

  get isOver(): boolean {
    return this.#isDue || this.#core.order.queue.tailNumber !== this.#tailNumber;
  }

  finish(): void {
    this.#isDue = true;
  }

  /** Whether the call can join without overtaking one that it must follow. */
  takes(kind: RequestKind, index: number): boolean {
    if (this.isOver || this.#room < 1) return false;
    if (this.#updates.length > 0) return kind === 'update'; // A callback may write any element.
    return kind !== 'get' || this.#written.size === 0 || !this.#written.has(index);
  }

  addGet(request: Request<T>): void {
    (this.#gets[this.#cardOf(request.index)] ??= []).push(request);
    if (++this.#getCount % MANY_GETS === 0) this.#core.addon.expectGather(this.#core.handle);
    this.#noteRequest();
  }

  addSet(request: Request<void>, value: DataView): void {
    const size = this.#core.elementBytes;
    const group = (this.#sets[this.#cardOf(request.index)] ??= {
      requests: [],
      values: viewOf(allocateBytes(size)),
    });
    const offset = group.requests.length * size;
    if (offset === group.values.byteLength) group.values = doubled(group.values);
    copyBytes(value, group.values, offset, size);
    group.requests.push(request);
    this.#noteWrite(request.index);
  }

  addUpdate(request: UpdateRequest<T>): void {
    this.#updates.push(request);
    this.#noteWrite(request.index);
  }

  #noteWrite(index: number): void {
    const wasReader = this.#tailNumber !== undefined && this.#written.size === 0;
    if (wasReader) this.#core.order.queue.markLastAsWriter();
    this.#written.add(index);
    this.#noteRequest();
  }

  #noteRequest(): void {
    this.#room--;
    if (this.#tailNumber !== undefined) return;
    const { order } = this.#core;
    const effect = this.#written.size > 0 ? WRITES : READS;
    this.#tailNumber = order.queue.tailNumber + 1;
    runCall({ reads: [order], effect }, (call) => this.#plan(call)).catch((error) => {
      const sets = this.#sets.flatMap((group) => group.requests);
      rejectAll([...this.#gets.flat(), ...sets, ...this.#updates], error);
    });
    setImmediate(() => {
      this.finish();
      order.pump();
    });
  }

  *#plan(call: Call): Plan<Promise<unknown>> {
    yield this;
    const deliveries = [
      ...this.#gets.map((requests) => this.#gather(call, requests)),
      ...this.#sets.map((group) => this.#scatter(call, group)),
    ];
    if (this.#updates.length > 0) yield* this.#update(call);
    return Promise.all(deliveries);
  }

  async #gather(call: Call, requests: Request<T>[]): Promise<void> {
    const { addon, handle, codec, elementBytes, isOnGpus } = this.#core;
    let view: DataView;
    try {
      const bytes = allocateBytes(requests.length * elementBytes);
      const indices = indicesOf(requests);
      const flight = call.launch((done) => addon.gather(handle, indices, bytes, done), READS);
      if (isOnGpus && this.#getCount >= MANY_GETS) keepLoopAwake(flight);
      await flight.result();
      view = viewOf(bytes);
    } catch (error) {
      return rejectAll(requests, error);
    }
    const decode = decoderOf(codec);
    for (let i = 0; i < requests.length; i++) {
      try {
        requests[i].resolve(decode(view, i * elementBytes));
      } catch (error) {
        requests[i].reject(error);
      }
    }
  }

  async #scatter(call: Call, group: SetGroup): Promise<void> {
    const { addon, handle, elementBytes } = this.#core;
    const requests = this.#admitted(group);
    try {
      const bytes = new Uint8Array(group.values.buffer, 0, requests.length * elementBytes);
      const indices = indicesOf(requests);
      await call.launch((done) => addon.scatter(handle, indices, bytes, done), WRITES).result();
      for (const { resolve } of requests) resolve();
    } catch (error) {
      rejectAll(requests, error);
    }
  }

  /** Rejects the sets into mapped ranges, and closes the gaps that they leave in the values. */
  #admitted({ requests, values }: SetGroup): Request<void>[] {
    const size = this.#core.elementBytes;
    const bytes = new Uint8Array(values.buffer);
    const admitted: Request<void>[] = [];
    requests.forEach((request, i) => {
      try {
        this.#core.order.windows.admitWrite({ start: request.index, count: 1 });
      } catch (error) {
        return request.reject(error);
      }
      if (admitted.length < i) bytes.copyWithin(admitted.length * size, i * size, (i + 1) * size);
      admitted.push(request);
    });
    return admitted;
  }

  /** An update is atomic only in the cache, so the pages are fetched first, a cacheful at a time. */
  *#update(call: Call): Plan<void> {
    const { addon, handle, table } = this.#core;
    const perRound = Math.ceil(table.frameCount / 4);
    for (let first = 0; first < this.#updates.length; first += perRound) {
      const requests = this.#updates.slice(first, first + perRound);
      const indices = indicesOf(requests);
      try {
        yield call.launch((done) => addon.warm(handle, indices, done), READS);
      } catch {
        // Each update tries for its own page again, and reports its own failure.
      }
      for (const { index, change, resolve, reject } of requests) {
        try {
          resolve(runCallback(() => this.#elements.update(index, change)));
        } catch (error) {
          reject(error);
        }
      }
    }
  }

  #cardOf(index: number): number {
    const core = this.#core;
    return core.cycle.length === 1 ? 0 : core.cycle[core.channelOf(index)];
  }
}

function indicesOf(requests: readonly { index: number }[]): Float64Array {
  const indices = new Float64Array(requests.length);
  for (let i = 0; i < indices.length; i++) indices[i] = requests[i].index;
  return indices;
}

function doubled(view: DataView): DataView {
  const larger = allocateBytes(view.byteLength * 2);
  larger.set(new Uint8Array(view.buffer));
  return viewOf(larger);
}

function rejectAll(requests: readonly Pick<Request<unknown>, 'reject'>[], error: unknown): void {
  for (const { reject } of requests) reject(error);
}

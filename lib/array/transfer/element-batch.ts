// Calls on single elements that travel together: a gather and a scatter for each card.
import type { AsyncResource } from 'node:async_hooks';
import { allocateBytes, allocateItems, copyBytes, viewOf } from '../../codec/memory';
import { decoderOf, type Elements } from '../cache/elements';
import type { ArrayCore } from '../core';
import { Call } from '../schedule/call';
import { OWN_CALLS, runningTurn } from '../schedule/call-queue';
import { AWAKE_MILLIS, keepLoopAwake } from '../schedule/submission';
import { Latch, type Routine } from '../schedule/task';

export type RequestKind = 'get' | 'set' | 'update';

interface Request<R> {
  readonly index: number;
  readonly resolve: (result: R) => void;
  readonly reject: (error: unknown) => void;
  /** The caller's async context, where the answer takes code of the user's. */
  readonly context?: AsyncResource | undefined;
}

interface UpdateRequest<T> extends Request<T> {
  readonly change: (value: T) => T;
  readonly context: AsyncResource;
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
 * many gets is worth keeping both awake for. The engine is told again after as many more.
 */
const MANY_GETS = 128;

/**
 * Its gets take effect first, then its sets, then its updates. It leaves at the end of the event
 * loop's turn, or as soon as another call stands behind it.
 */
export class ElementBatch<T> {
  readonly #core: ArrayCore<T>;
  readonly #elements: Elements<T>;
  /** By card, with holes. */
  readonly #gets: Request<T>[][] = [];
  readonly #sets: SetGroup[] = [];
  readonly #updates: UpdateRequest<T>[] = [];
  readonly #written = new Set<number>();
  #room: number;
  #getCount = 0;
  /** Is over when no more calls can join. */
  readonly #filling = new Latch();
  /** The call whose callback has made this batch, if any. Only that one's calls may join. */
  readonly #parent = runningTurn();
  #call: Call | undefined;

  constructor(core: ArrayCore<T>, elements: Elements<T>) {
    this.#core = core;
    this.#elements = elements;
    this.#room = Math.min(MAX_BYTES / core.elementBytes, MAX_REQUESTS);
  }

  /** Whether the call can join without overtaking one that it must follow. */
  takes(kind: RequestKind, index: number): boolean {
    if (this.#filling.isOver || this.#room < 1 || runningTurn() !== this.#parent) return false;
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
    if (this.#written.size === 0) this.#call?.becomeWriter();
    this.#written.add(index);
    this.#noteRequest();
  }

  #noteRequest(): void {
    this.#room--;
    if (this.#call) return;
    const { schedule } = this.#core;
    this.#call = new Call({ array: schedule, effect: this.#written.size > 0 ? 'writes' : 'reads' });
    this.#call
      .run((call) => this.#travel(call))
      .catch((error) => {
        const sets = this.#sets.flatMap((group) => group.requests);
        rejectAll([...this.#gets.flat(), ...sets, ...this.#updates], error);
        this.#filling.finish();
      });
    schedule.openBatch?.finish(); // An earlier call's callback may just have opened one.
    schedule.openBatch = this.#filling;
    setImmediate(() => this.#filling.finish());
  }

  *#travel(call: Call): Routine<Promise<unknown>> {
    yield this.#filling;
    const deliveries = [
      ...this.#gets.map((requests) => this.#gather(call, requests)),
      ...this.#sets.map((group) => this.#scatter(call, group)),
    ];
    if (this.#updates.length > 0) yield* this.#updateAll(call);
    return Promise.all(deliveries);
  }

  async #gather(call: Call, requests: Request<T>[]): Promise<void> {
    const { addon, handle, codec, elementBytes, isOnGpus } = this.#core;
    let view: DataView;
    try {
      const bytes = allocateBytes(requests.length * elementBytes);
      const indices = indicesOf(requests);
      const gathering = call.submit((done) => addon.gather(handle, indices, bytes, done), 'reads');
      if (isOnGpus) keepLoopAwake(gathering, AWAKE_MILLIS.lookup);
      await gathering.toPromise();
      view = viewOf(bytes);
    } catch (error) {
      return rejectAll(requests, error);
    }
    const decode = decoderOf(codec);
    for (let i = 0; i < requests.length; i++) {
      const { context, resolve, reject } = requests[i];
      const at = i * elementBytes;
      try {
        resolve(context ? context.runInAsyncScope(decode, undefined, view, at) : decode(view, at));
      } catch (error) {
        reject(error);
      }
    }
  }

  async #scatter(call: Call, group: SetGroup): Promise<void> {
    const { addon, handle, elementBytes } = this.#core;
    const requests = this.#admitted(group);
    try {
      const bytes = new Uint8Array(group.values.buffer, 0, requests.length * elementBytes);
      const indices = indicesOf(requests);
      await call
        .submit((done) => addon.scatter(handle, indices, bytes, done), 'writes')
        .toPromise();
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
        this.#core.schedule.guards.admitWrite({ start: request.index, count: 1 });
      } catch (error) {
        return request.reject(error);
      }
      if (admitted.length < i) bytes.copyWithin(admitted.length * size, i * size, (i + 1) * size);
      admitted.push(request);
    });
    return admitted;
  }

  /** An update is atomic only in the cache, so the pages are fetched first, a cacheful at a time. */
  *#updateAll(call: Call): Routine<void> {
    const { addon, handle, table } = this.#core;
    const perRound = Math.ceil(table.frameCount / 4);
    for (let first = 0; first < this.#updates.length; first += perRound) {
      const requests = this.#updates.slice(first, first + perRound);
      const indices = indicesOf(requests);
      try {
        yield call.submit((done) => addon.warm(handle, indices, done), 'reads');
      } catch {
        // Each update tries for its own page again, and reports its own failure.
      }
      for (const request of requests) yield* this.#update(request);
    }
  }

  *#update({ index, change, context, resolve, reject }: UpdateRequest<T>): Routine<void> {
    const elements = this.#elements;
    try {
      for (;;) {
        const proposal = context.runInAsyncScope(() => elements.propose(index, change));
        // The calls that `change` has made come first. Yielding runs them without deepening the stack.
        if (this.#core.schedule.queue.first !== runningTurn()) yield OWN_CALLS;
        if (context.runInAsyncScope(() => elements.commit(proposal)))
          return resolve(proposal.value);
      }
    } catch (error) {
      reject(error);
    }
  }

  #cardOf(index: number): number {
    const core = this.#core;
    return core.cycle.length === 1 ? 0 : core.cycle[core.channelOf(index)];
  }
}

function indicesOf(requests: readonly { index: number }[]): Float64Array {
  const indices = allocateItems(Float64Array, requests.length);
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

// Small async calls that travel together. A batch decides when they leave and settles their
// promises. What they do is up to its steps, of which arrays and tables each have their own kind.
import type { ArrayCore } from '../core';
import { beginBatch } from '../diagnostics';
import type { Call } from '../schedule/call';
import { AWAKE_MILLIS } from '../schedule/submission';
import type { Routine } from '../schedule/task';

/** One call of the user's. */
export interface Request {
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- The steps say what it gets.
  readonly resolve: (result: any) => void;
  readonly reject: (error: unknown) => void;
  /** Its slots, which follow those of the request before. */
  readonly count: number;
}

/** A step on one element or key in each slot. */
export interface Steps<R extends Request> {
  readonly slots: { readonly count: number; readonly failures: Map<number, unknown> };
  /** The most slots whose answers may keep the event loop in one go. */
  readonly maxSlots: number;
  /** For a request whose slots were added last. It tells `call` of its writes, and says if it has any. */
  noteWrites(request: R, call: Call): boolean;
  /** Takes all steps in order, in the call's turn. What it returns resolves when they have landed. */
  takeInTurn(call: Call, requests: readonly R[]): Routine<unknown>;
  /** Where every step is a read. */
  read(call: Call): Promise<unknown>;
  /** The same by a waiting kernel, without leaving the thread. False if it can't. */
  readAtOnce(): boolean;
  /** For a request that begins at slot `first`, and none of whose slots has failed. */
  answer(request: R, first: number): unknown;
}

/** The array, or a table's rows. */
export type Host = Pick<
  ArrayCore<never>,
  'addon' | 'handle' | 'schedule' | 'front' | 'isOnGpus' | 'shared'
>;

/** These bound how long the answers to one batch keep the event loop. */
export const MAX_BATCH_BYTES = 2 * 2 ** 20;
const MAX_REQUESTS = 4096;

/** Calls `visit` with each request's first slot. */
export function forEachRequest<R extends Request>(
  requests: readonly R[],
  visit: (request: R, first: number) => void,
): void {
  let first = 0;
  for (const request of requests) {
    visit(request, first);
    first += request.count;
  }
}

export abstract class Batch<R extends Request, S extends Steps<R>> {
  readonly steps: S;
  protected readonly host: Host;
  protected readonly requests: R[] = [];
  readonly #report: ReturnType<typeof beginBatch>;

  constructor(host: Host, steps: S) {
    this.host = host;
    this.steps = steps;
    this.#report = beginBatch(host, 'grouped');
  }

  /** The request's slots have been added and filled. */
  add(request: R): void {
    this.requests.push(request);
    this.host.schedule.pendingCalls++;
  }

  protected get isFull(): boolean {
    return this.steps.slots.count >= this.steps.maxSlots || this.requests.length >= MAX_REQUESTS;
  }

  protected get awakeMillis(): number | undefined {
    return this.host.isOnGpus ? AWAKE_MILLIS.lookup : undefined;
  }

  /** A slot that has failed already keeps its own error. */
  protected failAll(error: unknown): void {
    const { count, failures } = this.steps.slots;
    for (let slot = 0; slot < count; slot++) {
      if (!failures.has(slot)) failures.set(slot, error);
    }
    this.deliver();
  }

  /** Only the first call counts. */
  protected deliver(): void {
    const { requests, steps } = this;
    if (requests.length === 0) return;
    const { count, failures } = steps.slots;
    this.host.schedule.pendingCalls -= requests.length;
    forEachRequest(requests, (request, first) => {
      try {
        for (let slot = first; failures.size > 0 && slot < first + request.count; slot++) {
          if (failures.has(slot)) throw failures.get(slot);
        }
        request.resolve(steps.answer(request, first));
      } catch (error) {
        request.reject(error);
      }
    });
    const calls = requests.splice(0).length;
    this.#report?.({ calls, elements: count, error: failures.values().next().value });
  }
}

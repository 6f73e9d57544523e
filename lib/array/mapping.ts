import { checkFunction, checkOptions, checkSpan } from '../checks';
import type { Records } from '../codec/records';
import { codedError } from '../errors';
import { type Effect, runCallback } from './call-queue';
import { landing, runCall } from './calls';
import type { ArrayCore } from './core';
import { checkMode, type MapOptions, type Mode, View } from './view';

export interface Mapping<T, R> {
  view: View<T>;
  mode: Mode;
  visit: (view: Records<T>) => R;
}

/** Its write is accepted only when the visitor has returned, so `close()` doesn't wait for it. */
export const WILL_WRITE: Effect = { writes: true, accepted: false };

export function mappingOf<T, R>(
  core: ArrayCore<T>,
  start: unknown,
  count: unknown,
  visit: (view: Records<T>) => R,
  options: MapOptions | undefined,
): Mapping<T, R> {
  core.order.checkOpen();
  const span = checkSpan(start, count, core.length);
  checkFunction('visit', visit);
  const mode = checkMode(checkOptions('options', options, ['mode']).mode, 'readwrite');
  return { view: new View(core, span, mode), mode, visit };
}

export function map<T, R>(core: ArrayCore<T>, { view, mode, visit }: Mapping<T, R>): R {
  core.order.admit(mode !== 'read');
  try {
    if (!view.isFresh) view.fetch();
    const result = visit(view.open());
    if (isPromise(result)) {
      // It will fail on the ended view, and the error here says why.
      result.then(undefined, () => {});
      const message = 'visit returned a promise, so nothing was written: use mappedReadWriteAsync';
      throw codedError('ERR_VMA_INVALID_ARG', message);
    }
    view.writeBack();
    return result;
  } finally {
    view.release();
  }
}

/** The visitor runs in the call's place in the order, up to its first `await`. */
export async function mapAsync<T, R>(
  { order }: ArrayCore<T>,
  { view, visit }: Mapping<T, R | PromiseLike<R>>,
): Promise<R> {
  async function visitAndWriteBack(): Promise<R> {
    try {
      const visited = visit(view.open());
      const result = isPromise(visited) ? await order.awaitVisit(visited) : visited;
      await view.writeBackAsync();
      return result as R;
    } finally {
      view.release(); // At once, or the range of a visitor that threw would stay guarded.
    }
  }

  // Also a visitor in mode 'read' may write, through the array.
  try {
    return await runCall({ reads: [order], effect: WILL_WRITE }, function* (call) {
      // An earlier call's callback, on any array, may write to the range during a fetch.
      while (!view.isFresh) yield* landing(call.launch((done) => view.fetch(done)));
      return runCallback(visitAndWriteBack);
    });
  } finally {
    view.release();
  }
}

function isPromise(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === 'function';
}

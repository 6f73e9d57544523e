import { AsyncResource } from 'node:async_hooks';
import { checkFunction, checkOptions, checkSpan } from '../../checks';
import type { Records } from '../../codec/records';
import { codedError } from '../../errors';
import { runCall } from '../schedule/call';
import { Visit } from '../schedule/origins';
import { resultOf } from '../schedule/task';
import type { ArrayCore } from '../core';
import { checkMode, type MapOptions, type Mode, View } from './view';

export interface Mapping<T, R> {
  view: View<T>;
  mode: Mode;
  visit: (view: Records<T>) => R;
}

export function mappingOf<T, R>(
  core: ArrayCore<T>,
  start: unknown,
  count: unknown,
  visit: (view: Records<T>) => R,
  options: MapOptions | undefined,
): Mapping<T, R> {
  core.schedule.checkOpen();
  const span = checkSpan(start, count, core.length);
  checkFunction('visit', visit);
  const mode = checkMode(checkOptions('options', options, ['mode']).mode, 'readwrite');
  return { view: new View(core, span, mode), mode, visit };
}

export function map<T, R>(core: ArrayCore<T>, { view, mode, visit }: Mapping<T, R>): R {
  core.schedule.admit(mode !== 'read');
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
  { schedule }: ArrayCore<T>,
  { view, visit }: Mapping<T, R | PromiseLike<R>>,
): Promise<R> {
  const context = new AsyncResource('VirtualMultiArray');

  async function visitAndWriteBack(): Promise<R> {
    const ongoing = new Visit();
    try {
      const visited = ongoing.run(() => visit(view.open()));
      const result = isPromise(visited) ? await visited : visited;
      const written = view.writeBackAsync();
      ongoing.end();
      await written;
      return result as R;
    } finally {
      ongoing.end();
      view.release(); // At once, or the range of a visitor that threw would stay guarded.
    }
  }

  // Also a visitor in mode 'read' may write, through the array.
  try {
    return await runCall({ array: schedule, effect: 'may write' }, function* (call) {
      // An earlier call's callback, on any array, may write to the range during a fetch.
      while (!view.isFresh) yield* resultOf(call.submit((done) => view.fetch(done)));
      return context.runInAsyncScope(visitAndWriteBack);
    });
  } finally {
    view.release();
  }
}

function isPromise(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === 'function';
}

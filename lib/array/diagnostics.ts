// Tells the subscribers of two diagnostics channels about each batch and query that has ended.
import { type Channel, channel } from 'node:diagnostics_channel';

/** How it went. */
interface Ending {
  /** The user's calls that it served. */
  calls?: number;
  elements?: number;
  error: unknown;
}

type Report = (ending: Ending) => void;

/** The public object, for subscribers to tell arrays apart by. */
interface Source {
  readonly front: object | undefined;
}

const batches = channel('virtual-multi-array:batch');
const queries = channel('virtual-multi-array:query');

/** Undefined while nobody listens. */
export function beginBatch(source: Source, operation: string): Report | undefined {
  return begin(batches, source, operation);
}

export function reportBatch<R>(
  source: Source,
  operation: string,
  elements: number,
  run: () => R,
): R {
  const report = beginBatch(source, operation);
  return report ? observe(run, (error) => report({ calls: 1, elements, error })) : run();
}

export function reportQuery<R>(source: Source, operation: string, run: () => R): R {
  const report = begin(queries, source, operation);
  return report ? observe(run, (error) => report({ error })) : run();
}

function begin(target: Channel, { front: array }: Source, operation: string): Report | undefined {
  if (!target.hasSubscribers) return undefined;
  const began = performance.now();
  return (ending) => {
    target.publish({ array, operation, millis: performance.now() - began, ...ending });
  };
}

/** `run` may return a promise. */
function observe<R>(run: () => R, end: (error: unknown) => void): R {
  const succeed = <V>(result: V): V => {
    end(undefined);
    return result;
  };
  const fail = (error: unknown): never => {
    end(error);
    throw error;
  };
  let result: R;
  try {
    result = run();
  } catch (error) {
    return fail(error);
  }
  return result instanceof Promise ? (result.then(succeed, fail) as R) : succeed(result);
}

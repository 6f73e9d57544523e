// Errors for values that don't fit. The part that finds the fault doesn't know where it lies, so
// each enclosing struct, array or source adds its own step to the name on the way out. That keeps
// names off the fast path.
import { invalidArgument, outOfRange } from '../errors';

interface Misfit {
  make: typeof invalidArgument;
  steps: string;
  expected: string;
  received: unknown;
}

const misfits = new WeakMap<object, Misfit>();

export function wrongType(expected: string, received: unknown): Error {
  return raise('value', { make: invalidArgument, steps: '', expected, received });
}

export function wrongRange(expected: string, received: unknown): Error {
  return raise('value', { make: outOfRange, steps: '', expected, received });
}

/** The same fault seen from outside, `step` ('.x', '[3]') away. Users' errors pass unchanged. */
export function within(error: unknown, step: string, name = 'value'): unknown {
  const misfit = misfits.get(error as object);
  return misfit ? raise(name, { ...misfit, steps: step + misfit.steps }) : error;
}

/** How JavaScript would spell the access to a field. */
export function stepTo(field: string): string {
  return /^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u.test(field)
    ? `.${field}`
    : `[${JSON.stringify(field)}]`;
}

function raise(name: string, misfit: Misfit): Error {
  const error = misfit.make(name + misfit.steps, misfit.expected, misfit.received);
  misfits.set(error, misfit);
  return error;
}

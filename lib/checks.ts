// Argument checks shared by every layer. Each returns the checked value or throws a coded error.
import { codedError, describe, invalidArgument, outOfRange } from './errors';

export interface Span {
  start: number;
  count: number;
}

export function checkInteger(name: string, value: unknown, min: number, max: number): number {
  if (typeof value !== 'number') throw invalidArgument(name, 'an integer', value);
  if (!Number.isInteger(value) || value < min || value > max) {
    throw outOfRange(name, `an integer from ${min} to ${max}`, value);
  }
  return value + 0; // Turns -0 into 0.
}

export function checkIndex(name: string, value: unknown, length: number): number {
  if (length === 0 && typeof value === 'number') {
    throw outOfRange(name, 'no index at all (the length is 0)', value);
  }
  return checkInteger(name, value, 0, length - 1);
}

/** A run of `count` elements from `start` that lies within `length`. */
/** The index that `Array.prototype.at` would read, if there is one. */
export function resolveIndex(index: unknown, length: number): number | undefined {
  if (typeof index !== 'number') throw invalidArgument('index', 'a number', index);
  const whole = Math.trunc(index) || 0;
  const resolved = whole < 0 ? length + whole : whole;
  return resolved >= 0 && resolved < length ? resolved : undefined;
}

export function checkSpan(start: unknown, count: unknown, length: number): Span {
  const first = checkInteger('start', start, 0, length);
  return { start: first, count: checkInteger('count', count, 0, length - first) };
}

/** Like `checkSpan`, where `start` defaults to 0 and `count` to the rest. */
export function checkRange(range: { start?: unknown; count?: unknown }, length: number): Span {
  const { start = 0, count } = range;
  const first = checkInteger('start', start, 0, length);
  return checkSpan(first, count === undefined ? length - first : count, length);
}

export function checkBoolean(name: string, value: unknown, fallback: boolean): boolean {
  if (value === undefined) return fallback;
  if (typeof value !== 'boolean') throw invalidArgument(name, 'true or false', value);
  return value;
}

export function checkChoice<C extends string>(
  name: string,
  value: unknown,
  choices: readonly C[],
): C {
  if (choices.includes(value as C)) return value as C;
  throw invalidArgument(name, `one of ${choices.map(describe).join(', ')}`, value);
}

export function checkFunction(name: string, value: unknown): void {
  if (typeof value !== 'function') throw invalidArgument(name, 'a function', value);
}

/** Not by `instanceof`: a signal may be of another realm, or of a test runner's DOM. */
export function checkSignal(value: unknown): AbortSignal | undefined {
  const signal = value as AbortSignal | undefined;
  if (signal === undefined || Object.prototype.toString.call(signal) === '[object AbortSignal]') {
    return signal;
  }
  throw invalidArgument('signal', 'an AbortSignal', value);
}

/** An options object, or `{}` for undefined. A key outside `known` is refused by name. */
export function checkOptions<O extends object>(
  name: string,
  options: O | undefined,
  known: readonly (keyof O & string)[],
): Partial<O> {
  if (options === undefined) return {};
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw invalidArgument(name, 'an object', options);
  }
  for (const key of Object.keys(options)) {
    if (!(known as readonly string[]).includes(key)) {
      throw codedError(
        'ERR_VMA_INVALID_ARG',
        `Unknown key ${describe(key)} in ${name}; the known ones are ${known.join(', ')}`,
      );
    }
  }
  return options;
}

/** For what an update's callback has returned. Otherwise a promise would be refused as a bad row. */
export function checkChanged<T>(value: T): T {
  if (!(value instanceof Promise)) return value;
  value.catch(() => {}); // The error here says what is wrong.
  const message = 'change returned a promise, so nothing was written: it must not be async';
  throw codedError('ERR_VMA_INVALID_ARG', message);
}

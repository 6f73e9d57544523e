import { inspect } from 'node:util';

/** The `code` of every error that this package throws. */
export type ErrorCode =
  | 'ERR_VMA_INVALID_ARG'
  | 'ERR_VMA_OUT_OF_RANGE'
  | 'ERR_VMA_CLOSED'
  | 'ERR_VMA_BUSY'
  | 'ERR_VMA_NO_DEVICE'
  | 'ERR_VMA_OUT_OF_MEMORY'
  | 'ERR_VMA_DEVICE'
  | 'ERR_VMA_KERNEL_BUILD'
  | 'ERR_VMA_UNSUPPORTED'
  | 'ERR_VMA_FILE_FORMAT';

export type CodedError = Error & { code: ErrorCode };

/** Makes the error for a code: a TypeError or RangeError for a bad argument, else an Error. */
export function codedError(code: ErrorCode, message: string, options?: ErrorOptions): CodedError {
  return Object.assign(new (classOf(code))(message, options), { code });
}

/** A TypeError: "Expected `expected` for `name`, received …". */
export function invalidArgument(name: string, expected: string, received: unknown): CodedError {
  return codedError('ERR_VMA_INVALID_ARG', expectation(name, expected, received));
}

/** A RangeError, for a value of the right type that doesn't fit. */
export function outOfRange(name: string, expected: string, received: unknown): CodedError {
  return codedError('ERR_VMA_OUT_OF_RANGE', expectation(name, expected, received));
}

/** Shows a user's value in a message, briefly and without running any of its code. */
export function describe(value: unknown): string {
  return inspect(value, {
    depth: 0,
    maxArrayLength: 4,
    maxStringLength: 40,
    breakLength: Infinity,
    customInspect: false,
  });
}

function expectation(name: string, expected: string, received: unknown): string {
  return `Expected ${expected} for ${name}, received ${describe(received)}`;
}

function classOf(code: ErrorCode): ErrorConstructor {
  if (code === 'ERR_VMA_INVALID_ARG') return TypeError;
  if (code === 'ERR_VMA_OUT_OF_RANGE') return RangeError;
  return Error;
}

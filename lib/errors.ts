import { inspect } from 'node:util';
import { otherCopyOf, THIS_COPY } from './copies';
import { shorten } from './util/shorten';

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

/** In characters. */
const MAX_DESCRIPTION = 200;

/** Makes the error for a code: a TypeError or RangeError for a bad argument, else an Error. */
export function codedError(code: ErrorCode, message: string, options?: ErrorOptions): CodedError {
  return Object.assign(new (classOf(code))(message, options), { code });
}

/** A TypeError: "Expected `expected` for `name`, received …". */
export function invalidArgument(name: string, expected: string, received: unknown): CodedError {
  const folder = otherCopyOf(received);
  if (folder !== undefined) return fromOtherCopy(name, expected, folder);
  return codedError('ERR_VMA_INVALID_ARG', expectation(name, expected, received));
}

/** A TypeError for an argument that the copy of this package in `folder` has made. */
export function fromOtherCopy(name: string, expected: string, folder: string): CodedError {
  const places =
    folder === THIS_COPY.folder
      ? `${folder} has been loaded twice`
      : `that copy is in ${folder}, and this one in ${THIS_COPY.folder}; \`npm dedupe\` may help`;
  const received = `an object made by another copy of virtual-multi-array (${places})`;
  return codedError(
    'ERR_VMA_INVALID_ARG',
    `Expected ${expected} for ${name}, received ${received}`,
  );
}

/** A RangeError, for a value of the right type that doesn't fit. */
export function outOfRange(name: string, expected: string, received: unknown): CodedError {
  return codedError('ERR_VMA_OUT_OF_RANGE', expectation(name, expected, received));
}

/** "Cannot allocate `what` in RAM". */
export function outOfMemory(what: string, cause: unknown): CodedError {
  return codedError('ERR_VMA_OUT_OF_MEMORY', `Cannot allocate ${what} in RAM`, { cause });
}

export function isCodedError(error: unknown): error is CodedError {
  return String((error as Partial<CodedError> | undefined)?.code).startsWith('ERR_VMA_');
}

/** Whether V8 refused a buffer, an array or a string for its size. Only the message tells. */
export function isAllocationFailure(error: unknown): boolean {
  const pattern = /allocation failed|^Invalid (typed array|array buffer|array|string) length/;
  return pattern.test(String((error as Error | undefined)?.message));
}

/** Shows a user's value in a message, briefly and without running any of its code. */
export function describe(value: unknown): string {
  const text = inspect(value, {
    depth: 0,
    maxArrayLength: 4,
    maxStringLength: 40,
    breakLength: Infinity,
    customInspect: false,
  });
  // `inspect` has no limit on an object's properties.
  return shorten(text, MAX_DESCRIPTION);
}

function expectation(name: string, expected: string, received: unknown): string {
  return `Expected ${expected} for ${name}, received ${describe(received)}`;
}

function classOf(code: ErrorCode): ErrorConstructor {
  if (code === 'ERR_VMA_INVALID_ARG') return TypeError;
  if (code === 'ERR_VMA_OUT_OF_RANGE') return RangeError;
  return Error;
}

export function writeInsideUpdate(): Error {
  return codedError('ERR_VMA_BUSY', "An update's callback may read its table, but not write to it");
}

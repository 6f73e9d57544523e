// The errors of the file formats. The code that finds a fault doesn't know the file's path, so
// `naming` adds it afterwards.
import {
  type CodedError,
  codedError,
  describe,
  isAllocationFailure,
  isCodedError,
  outOfMemory,
} from '../errors';

export function malformed(cause: string): CodedError {
  return codedError('ERR_VMA_FILE_FORMAT', cause);
}

export function unsupported(cause: string): CodedError {
  return codedError('ERR_VMA_UNSUPPORTED', cause);
}

export function codeOf(error: unknown): string | undefined {
  return (error as { code?: string } | null | undefined)?.code;
}

/** Whether the error says that a file is damaged, or has what no codec holds. */
export function isRefusal(error: unknown): error is CodedError {
  const code = codeOf(error);
  return code === 'ERR_VMA_FILE_FORMAT' || code === 'ERR_VMA_UNSUPPORTED';
}

/** A handler for `catch` that lets the errors with these codes pass as undefined. */
export function ignoring(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (codes.includes(codeOf(error) ?? '')) return undefined;
    throw error;
  };
}

/** Puts the file's path before the message of a refusal. */
export async function naming<R>(path: string, load: () => Promise<R>): Promise<R> {
  try {
    return await load();
  } catch (error) {
    if (!isRefusal(error)) throw error;
    const { code, message, cause } = error;
    throw codedError(code, `Cannot load ${path}: ${message}`, cause ? { cause } : {});
  }
}

/** Runs `make`, which builds a codec for a file's type, and reports a refusal as unsupported. */
export function representing<R>(what: string, make: () => R, cure: string): R {
  try {
    return make();
  } catch (error) {
    const code = codeOf(error);
    if (code !== 'ERR_VMA_INVALID_ARG' && code !== 'ERR_VMA_OUT_OF_RANGE') throw error;
    throw unsupported(`no codec can hold ${what}. ${(error as Error).message}: ${cure}`);
  }
}

export function joinPath(parent: string, name: string): string {
  return parent === '' ? name : `${parent}.${name}`;
}

/** "the field 'pos.x'", or for the empty path "the element". */
export function placeOf(path: string): string {
  return path === '' ? 'the element' : `the field ${describe(path)}`;
}

/** The coded error for whatever a library threw while it read `what`, such as "Arrow data". */
export function damageOf(what: string, cause: unknown): unknown {
  const isOfSystem = (cause as NodeJS.ErrnoException | undefined)?.syscall !== undefined;
  if (isCodedError(cause) || isOfSystem) return cause;
  if (isAllocationFailure(cause)) return outOfMemory(`a part of the ${what}`, cause);
  const message = `the ${what} is damaged, or of an unknown kind: ${(cause as Error)?.message}`;
  return codedError('ERR_VMA_FILE_FORMAT', message, { cause });
}

/** Runs a library's code that reads `what`. It must call no user's code, whose errors are its own. */
export async function blaming<R>(what: string, read: () => Promise<R>): Promise<R> {
  try {
    return await read();
  } catch (error) {
    throw damageOf(what, error);
  }
}

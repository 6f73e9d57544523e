// apache-arrow checks little of what it reads. Damaged data makes it throw plain errors, or gives
// types and columns with parts missing, on which our own code then trips.
import { codedError, isAllocationFailure, isCodedError, outOfMemory } from '../../errors';

/** The coded error for whatever was thrown while Arrow data was being read. */
export function dataError(cause: unknown): unknown {
  const isOfSystem = (cause as NodeJS.ErrnoException | undefined)?.syscall !== undefined;
  if (isCodedError(cause) || isOfSystem) return cause;
  if (isAllocationFailure(cause)) return outOfMemory('an Arrow batch', cause);
  const message = `the Arrow data is damaged, or of an unknown kind: ${(cause as Error)?.message}`;
  return codedError('ERR_VMA_FILE_FORMAT', message, { cause });
}

/** Runs code that looks at Arrow data. It must call no user's code, whose errors are its own. */
export function blamingData<R>(read: () => R): R {
  try {
    return read();
  } catch (error) {
    throw dataError(error);
  }
}

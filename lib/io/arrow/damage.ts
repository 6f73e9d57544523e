// apache-arrow checks little of what it reads. Damaged data makes it throw plain errors, or gives
// types and columns with parts missing, on which our own code then trips.
import { damageOf } from '../refusals';

export const ARROW_DATA = 'Arrow data';

/** Runs code that looks at Arrow data. It must call no user's code, whose errors are its own. */
export function blamingData<R>(read: () => R): R {
  try {
    return read();
  } catch (error) {
    throw damageOf(ARROW_DATA, error);
  }
}

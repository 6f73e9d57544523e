// A program may load two copies of this package, each with its own classes and its own addon. An
// object that only its own copy can use is marked, so that the other copy can say why it refuses it.
import { dirname } from 'node:path';
import { types } from 'node:util';

/** The same symbol in every copy and realm. */
const MADE_BY = Symbol.for('virtual-multi-array.madeBy');

interface Copy {
  readonly folder: string;
}

/** A test runner may load one folder many times, so it is this object that tells copies apart. */
export const THIS_COPY: Copy = Object.freeze({ folder: dirname(__dirname) });

/** Marks an object as this copy's, or with a prototype all its instances. */
export function markAsOurs<O extends object>(object: O): O {
  return Object.defineProperty(object, MADE_BY, { value: THIS_COPY });
}

/** The folder of the other copy that made `value`, if one did. It runs none of a user's code. */
export function otherCopyOf(value: unknown): string | undefined {
  if (typeof value !== 'object' || value === null || types.isProxy(value)) return undefined;
  const copy: Copy | undefined = Object.getOwnPropertyDescriptor(value, MADE_BY)?.value;
  if (!copy) return otherCopyOf(Object.getPrototypeOf(value));
  return copy === THIS_COPY ? undefined : copy.folder;
}

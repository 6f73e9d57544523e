// Users hold objects that stand for OpenCL's pointers, so a stale or wrong one can't reach a driver.
import { markAsOurs } from '../copies';
import { codedError, invalidArgument } from '../errors';

interface Handle<Kind> {
  readonly kind: Kind;
}

export type Platform = Handle<'platform'>;
export type Device = Handle<'device'>;
export type Context = Handle<'context'>;
export type CommandQueue = Handle<'queue'>;
export type MemObject = Handle<'buffer'>;

/** Each handle's pointer, or null once the handle has been released. */
const pointers = new WeakMap<object, Buffer | null>();

export function handleFor<Kind extends string>(kind: Kind, pointer: Buffer): Handle<Kind> {
  const handle = Object.freeze(markAsOurs({ kind }));
  pointers.set(handle, pointer);
  return handle;
}

export function pointerOf<Kind extends string>(kind: Kind, handle: Handle<Kind>): Buffer {
  const pointer = pointers.get(handle);
  if (pointer === undefined || handle.kind !== kind) {
    throw invalidArgument(kind, `an OpenCL ${kind}`, handle);
  }
  if (pointer === null) throw codedError('ERR_VMA_CLOSED', `This ${kind} has been released`);
  return pointer;
}

/** Marks the handle as released, and returns its pointer for the caller to release. */
export function retire<Kind extends string>(kind: Kind, handle: Handle<Kind>): Buffer {
  const pointer = pointerOf(kind, handle);
  pointers.set(handle, null);
  return pointer;
}

import { checkInteger } from '../../checks';
import { type Records, revocableRecords } from '../../codec/records';
import type { PinHandle } from '../../native';
import type { ArrayCore } from '../core';
import { allocateShared } from '../shared-memory';

/** Node 20 has no Uint8Array of 4 GiB, and the alignment takes a little. */
const MAX_BYTES = 2 ** 32 - 2 ** 20;

/** A pin ends when its Records are collected, if they were not disposed of. */
const pins = new WeakMap<object, PinHandle>();

export function allocatePinned<T>(core: ArrayCore<T>, count: unknown): Records<T> & Disposable {
  const { addon, handle, codec, elementBytes, schedule } = core;
  schedule.checkOpen();
  const length = checkInteger('count', count, 0, Math.floor(MAX_BYTES / elementBytes));
  const bytes = allocateShared(length * elementBytes);
  const { records, revoke } = revocableRecords(codec, bytes, 'These Records were disposed of');
  if (length > 0) pins.set(records, addon.pin(handle, bytes));

  // A transfer that is under way keeps its own hold on the pin, and on the bytes.
  function dispose(): void {
    const pin = pins.get(records);
    revoke();
    if (pin) addon.unpin(pin, false);
  }
  return Object.defineProperty(records, Symbol.dispose, { value: dispose }) as Records<T> &
    Disposable;
}

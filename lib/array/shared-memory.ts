import { types } from 'node:util';
import { outOfMemory } from '../errors';
import { loadAddon } from '../native';

/** `kPageAlignment` in native/base/platform.h. */
export const ALIGNMENT = 16 * 1024;

/**
 * Zeroed, page-aligned memory that native code may use after a call returns: nobody can transfer or
 * shrink a SharedArrayBuffer.
 */
export function allocateShared(size: number): Uint8Array {
  const whole = allocateUnaligned(size + ALIGNMENT);
  const gap = loadAddon().alignmentGap(whole);
  return whole.subarray(gap, gap + size);
}

/**
 * The same, for memory that may never be used. glibc serves less than 32 MiB from its heap, and zeroes
 * that at once, which stops the event loop for up to 3 ms. More gets fresh pages, which cost nothing yet.
 */
export function allocateSharedLazily(size: number): Uint8Array {
  const isSlowToZero = process.platform === 'linux' && size >= 2 * 2 ** 20;
  return allocateShared(isSlowToZero ? Math.max(size, 32 * 2 ** 20) : size).subarray(0, size);
}

export function allocateUnaligned(size: number): Uint8Array {
  try {
    return new Uint8Array(new SharedArrayBuffer(size));
  } catch (cause) {
    throw outOfMemory(`${size} bytes`, cause);
  }
}

export function isShared(bytes: Uint8Array): boolean {
  return types.isSharedArrayBuffer(bytes.buffer);
}

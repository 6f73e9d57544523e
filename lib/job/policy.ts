// How work is laid out on each card, from what its driver says of it.
import { type Card, descriptionOf } from '../cards/card';
import { memoized } from '../util/memoized';

/** What goes beyond portable OpenCL 1.2. A program has a portable path beside each of these. */
export interface FastPaths {
  /**
   * A group may wait for one that began before it, and then sees what that has written. OpenCL
   * promises neither.
   */
  readonly looksBack: boolean;
  /** Kernels may hold NVIDIA's inline PTX, and count on warps of 32 work-items. */
  readonly hasPtx: boolean;
}

export const PORTABLE: FastPaths = { looksBack: false, hasPtx: false };

export interface Policy {
  /** False for the host card. */
  readonly runsKernels: boolean;
  readonly hasDoubles: boolean;
  /** Unrolled loops keep a GPU's memory busy. On a CPU they only slow the compiler. */
  readonly unrolls: boolean;
  /** The work-items in a group, unless a program's kernels turn out to take fewer. */
  readonly groupSize: number;
  readonly localMemoryBytes: number;
  readonly maxGroupSize: number;
  readonly maxParameterBytes: number;
  readonly maxBufferBytes: number;
  /** The most slabs that one launch takes as arguments. */
  readonly slabsPerLaunch: number;
  /** So many groups keep every compute unit busy, and let all end at about the same time. */
  readonly groupsToFill: number;
  /**
   * What a launch reads at most, with one test for each element. A launch can't be cancelled, and
   * Windows resets a card after two seconds of one.
   */
  readonly bytesPerLaunch: number;
  /**
   * A card starts a lookup's kernel only when all groups of the launch before have begun. So many fit
   * on it at once, and leave room.
   */
  readonly groupsBesideLookups: number;
  /** More groups, which together move only this much, are through in some 200 µs. */
  readonly bytesPerSlice: number;
  /** How far ahead a kernel prefetches: what arrives during one load, and fits a card's cache. */
  readonly prefetchBytes: number;
  /** What the driver allows all of a work-item's loops together: see programs/loop-guard.ts. Mostly Infinity. */
  readonly mostLoopTurns: number;
}

const MAX_GROUP_SIZE = 256;
/** The most that a built-in kernel takes, which is the sort's. */
const LOCAL_BYTES_PER_ITEM = 112;
/** What a built-in kernel's other arguments take at most. */
const PARAMETER_BYTES_BESIDE_SLABS = 256;
const POINTER_BYTES = 8;

const chosenFastPaths = new Map<Card, FastPaths>();

/** Those that a card's programs try first. A program's own `fastPaths` says which it got. */
export function fastPathsOf(card: Card): FastPaths {
  const isNvidia = descriptionOf(card).extensions.includes('cl_nv_device_attribute_query');
  const mayTry = isNvidia && process.env.VMA_PORTABLE !== '1';
  return chosenFastPaths.get(card) ?? { looksBack: mayTry, hasPtx: mayTry };
}

/** Lets tests choose, before the card's first program is built. */
export function chooseFastPaths(card: Card, fastPaths: FastPaths): void {
  chosenFastPaths.set(card, fastPaths);
}

export const policyOf = memoized((card: Card): Policy => {
  const { extensions, computeUnits, ...limits } = descriptionOf(card);
  const { localMemoryBytes, maxGroupSize, maxParameterBytes, maxBufferBytes } = limits;
  const isGpu = card.kind === 'gpu';
  const items = Math.min(MAX_GROUP_SIZE, maxGroupSize, localMemoryBytes / LOCAL_BYTES_PER_ITEM);
  const pointers = Math.floor((maxParameterBytes - PARAMETER_BYTES_BESIDE_SLABS) / POINTER_BYTES);
  return {
    runsKernels: card.kind !== 'host',
    hasDoubles: extensions.split(' ').includes('cl_khr_fp64'),
    unrolls: isGpu,
    groupSize: 2 ** Math.floor(Math.log2(items)),
    localMemoryBytes,
    maxGroupSize,
    maxParameterBytes,
    maxBufferBytes,
    slabsPerLaunch: Math.max(Math.min(pointers, isGpu ? 96 : 16), 1),
    groupsToFill: 16 * computeUnits,
    bytesPerLaunch: computeUnits * (isGpu ? 2 ** 30 : 2 ** 25),
    groupsBesideLookups: 4 * computeUnits,
    bytesPerSlice: computeUnits * 2 ** 22,
    prefetchBytes: computeUnits * 24 * 1024,
    mostLoopTurns: card.name.includes('llvmpipe') ? 65535 : Infinity,
  };
});

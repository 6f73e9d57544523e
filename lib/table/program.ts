// A table's kernels. They are built and tested here, and launched by native/table/.
import type { Card } from '../cards/card';
import { policyOf } from '../job/policy';
import { ProgramFamily } from '../job/program';
import { windowSource } from '../job/windows';
import type { TableKernels } from '../native-table';
import { roundUp } from '../round-up';
import batchKernels from './kernels/batches.cl';
import indexKernels from './kernels/index.cl';
import { passesTrial } from './self-test';

interface Variant {
  /** The 32-bit words that hold a key. */
  keyWords: number;
  slabs: number;
}

/** Each is a program of its own, so there are few. */
const KEY_WORDS = [2, 4, 10, 64];
/** What a kernel's other arguments take at most. */
const PARAMETER_BYTES_BESIDE_SLABS = 128;
const POINTER_BYTES = 8;
/** So many fit in the 1 KiB of arguments that every card takes. */
const SLAB_STEP = 112;
const MAX_SLABS = 2 * SLAB_STEP;

export const tablePrograms = new ProgramFamily<Variant>({
  name: 'table',
  macros: ({ keyWords }) => ({ KEY_WORDS: keyWords }),
  source({ slabs }) {
    const notes = Array.from({ length: slabs }, (_, n) => `list[${n}] = slab${n}`);
    const macro = `#define NOTE_SLABS(list) ${notes.join(', ')}`;
    return [windowSource(slabs), macro, indexKernels, batchKernels];
  },
  selfTest({ handle, groupSize, variant }, newList) {
    const { card } = newList();
    const kernels: TableKernels = [handle, groupSize, variant.slabs];
    const keySizes = [4 * variant.keyWords, 4 * variant.keyWords - 3];
    return keySizes.map((keyBytes) => () => passesTrial(card, kernels, keyBytes));
  },
  examples: [{ keyWords: 2, slabs: 16 }],
});

/**
 * Blocks until they are built. A table grows without JavaScript, so each launch takes as many slabs
 * as the whole card has room for.
 */
export function kernelsFor(card: Card, keyBytes: number, slabBytes: number): TableKernels {
  const { runsKernels, maxParameterBytes } = policyOf(card);
  if (!runsKernels) return null;
  const keyWords = KEY_WORDS.find((words) => 4 * words >= keyBytes) as number;
  const slabs = Math.min(
    roundUp(card.memoryBytes / slabBytes + 2, SLAB_STEP),
    Math.floor((maxParameterBytes - PARAMETER_BYTES_BESIDE_SLABS) / POINTER_BYTES),
    MAX_SLABS,
  );
  const building = tablePrograms.prepare(card, { keyWords, slabs });
  building.finish();
  const { handle, groupSize } = building.take();
  return [handle, groupSize, slabs];
}

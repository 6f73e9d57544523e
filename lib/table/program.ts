// A table's kernels. They are built and tested here, and launched by native/table/.
import { type Card, descriptionOf } from '../cards/card';
import { policyOf } from '../job/policy';
import { ProgramFamily } from '../job/programs/program';
import { windowSource } from '../job/windows';
import type { TableKernels } from '../native-table';
import { roundUp } from '../util/round-up';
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
/** Each slab among its arguments slows a launch, so a card with VRAM also gets a build for so few. */
const FEW_SLABS = 16;
/** So many fit in the 1 KiB of arguments that every card takes. */
const MANY_SLABS = 112;
const MAX_SLABS = 240;

export const tablePrograms = new ProgramFamily<Variant>({
  name: 'table',
  isLaunchedByEngine: true,
  macros: ({ keyWords }) => ({ KEY_WORDS: keyWords }),
  source: ({ slabs }) => [windowSource(slabs), noteSlabsMacro(slabs), indexKernels, batchKernels],
  selfTest({ handle, groupSize, variant }, newList) {
    const { card } = newList();
    const kernels: TableKernels = [[handle, groupSize, variant.slabs]];
    const keySizes = [4 * variant.keyWords, 4 * variant.keyWords - 3];
    return keySizes.map((keyBytes) => () => passesTrial(card, kernels, keyBytes));
  },
  examples: [{ keyWords: 2, slabs: FEW_SLABS }],
});

/**
 * Blocks until they are built. A table grows without JavaScript, so one build takes as many slabs as
 * the whole card has room for.
 */
export function kernelsFor(card: Card, keyBytes: number, slabBytes: number): TableKernels {
  const { runsKernels, maxParameterBytes } = policyOf(card);
  if (!runsKernels) return [];
  const keyWords = KEY_WORDS.find((words) => 4 * words >= keyBytes) as number;
  const most = Math.min(
    Math.max(roundUp(card.memoryBytes / slabBytes + 2, FEW_SLABS), MANY_SLABS),
    Math.floor((maxParameterBytes - PARAMETER_BYTES_BESIDE_SLABS) / POINTER_BYTES),
    MAX_SLABS,
  );
  const counts = descriptionOf(card).sharesRam || most <= FEW_SLABS ? [most] : [FEW_SLABS, most];
  return counts.map((slabs) => {
    const building = tablePrograms.prepare(card, { keyWords, slabs });
    building.finish();
    const { handle, groupSize } = building.take();
    return [handle, groupSize, slabs];
  });
}

/** It lists a kernel's slabs, and stops soon after the first `count`. */
function noteSlabsMacro(slabs: number): string {
  const notes = Array.from({ length: slabs }, (_, n) => {
    const check = n > 0 && n % 8 === 0 ? `if (count <= ${n}) break; ` : '';
    return `${check}list[${n}] = slab${n};`;
  });
  return `#define NOTE_SLABS(list, count) do { ${notes.join(' ')} } while (0)`;
}

// The program that groups. One serves all short ranges, and a long range gets one for its layout.
import { type Card, descriptionOf } from '../../../cards/card';
import { policyOf } from '../../../job/policy';
import { ProgramFamily } from '../../../job/programs/program';
import {
  type Selection,
  sweepMacros,
  sweepSource,
  type SweepVariant,
  variantFor,
} from '../../../job/sweep';
import addRowSource from '../kernels/add_row.cl';
import keysSource from '../kernels/keys.cl';
import partialsSource from '../kernels/partials.cl';
import rowsSource from '../kernels/rows.cl';
import slotsSource from '../kernels/slots.cl';
import tableSource from '../kernels/table.cl';
import { type GroupPlan, needsOf, type SlotLayout } from '../layout';
import { selfTest } from './self-test';
import { REGISTERS } from './sketch';
import { DECLARATIONS, fixedMacrosOf } from './structs';
import { CardTable, CLEARED_VECTORS } from './table';

export interface GroupVariant extends SweepVariant {
  /** The words that a key may have. */
  keyRoom: number;
  /** For a work-group of the full size. */
  localWords: number;
  /** Without it, the program serves every layout. */
  layout?: SlotLayout;
}

const SHORT_KEY_WORDS = 16;
/** A work-item keeps a key in private memory. */
const MAX_KEY_WORDS = 288;
/** More would make a program slow to build, and no faster. */
const MAX_FIXED_ACCUMULATORS = 16;
const MAX_WHOLE_ROW_BYTES = 256;
const WORD_BYTES = 4;
const FULL_GROUP = 256;
/** The kernels' other local memory takes less than this. */
const RESERVED_LOCAL_BYTES = 1088;
const SHORT_LOCAL_BYTES = 8 * 1024;
const LONG_LOCAL_BYTES = 48 * 1024;
/** With buffers that hold fewer groups, the host does better. */
const MIN_ROOM = 4096;

export const groupPrograms = new ProgramFamily<GroupVariant>({
  name: 'groupBy',
  hasFastPaths: () => true,
  macros: (variant) => ({
    ...sweepMacros(variant),
    Bits: 'ulong',
    KEY_ROOM: variant.layout?.keyWords ?? variant.keyRoom,
    // A program that doesn't fit is built for smaller groups, which must then take less.
    LOCAL_WORDS: `(${variant.localWords} * GROUP / ${2 * FULL_GROUP} * 2)`,
    REGISTERS,
    CLEARED_VECTORS,
    LOADS_ONCE: Number(variant.shape?.filter !== 'listOfTests'),
    ...(variant.layout && { ...fixedMacrosOf(variant.layout), ...rowMacrosOf(variant.layout) }),
  }),
  source: (variant) => [
    ...sweepSource(variant),
    ...DECLARATIONS,
    keysSource,
    partialsSource,
    ...['local', 'global'].flatMap((space) => [
      `#define SPACE ${space}`,
      `#define IN(name) name##_${space}`,
      `#define IS_LOCAL ${Number(space === 'local')}`,
      slotsSource,
    ]),
    addRowSource,
    tableSource,
    rowsSource,
  ],
  selfTest: (program, newList) => selfTest(program, newList, runsOn),
  examples: [
    {
      slabs: 1,
      keyRoom: SHORT_KEY_WORDS,
      localWords: (SHORT_LOCAL_BYTES - RESERVED_LOCAL_BYTES) / WORD_BYTES,
    },
  ],
});

/** Whether the card's kernels can do the work. */
export function runsOn(card: Card, plan: GroupPlan): boolean {
  const { runsKernels, hasDoubles } = policyOf(card);
  const hasAtomics = descriptionOf(card).extensions.includes('cl_khr_int64_base_atomics');
  const needs = needsOf(plan);
  return (
    runsKernels &&
    (hasDoubles || !needs.doubles) &&
    (hasAtomics || !needs.atomics) &&
    plan.layout.keyWords <= MAX_KEY_WORDS &&
    CardTable.mostRoom(card, plan) >= MIN_ROOM
  );
}

export function groupVariantFor(selection: Selection, { layout }: GroupPlan): GroupVariant {
  const { slabs, shape } = variantFor(selection);
  const isShortKey = layout.keyWords <= SHORT_KEY_WORDS;
  const { localMemoryBytes } = policyOf(selection.range.shard.card);
  const localBytes = Math.min(shape ? LONG_LOCAL_BYTES : SHORT_LOCAL_BYTES, localMemoryBytes);
  const keyRoom = isShortKey ? SHORT_KEY_WORDS : MAX_KEY_WORDS;
  const general = { slabs, keyRoom, localWords: (localBytes - RESERVED_LOCAL_BYTES) / WORD_BYTES };
  const isFixed = shape && isShortKey && layout.accumulators.length <= MAX_FIXED_ACCUMULATORS;
  return isFixed ? { ...general, shape, layout } : general;
}

function rowMacrosOf({ elementBytes }: SlotLayout): Record<string, string | number> {
  if (elementBytes % WORD_BYTES !== 0 || elementBytes > MAX_WHOLE_ROW_BYTES) return {};
  const RowVector = elementBytes % 16 === 0 ? 'uint4' : elementBytes % 8 === 0 ? 'uint2' : 'uint';
  return { ROW_WORDS: elementBytes / WORD_BYTES, RowVector };
}

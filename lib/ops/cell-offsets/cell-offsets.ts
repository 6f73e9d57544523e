// Where both arrays lie on one card, that searches for each cell. Otherwise the host walks the array.
import { ArrayCore, coreOf } from '../../array/core';
import { resultOf, type Routine } from '../../array/schedule/task';
import { checkInteger, checkOptions } from '../../checks';
import { allocateBytes } from '../../codec/memory';
import { u32 } from '../../codec/scalars';
import { codedError, outOfRange } from '../../errors';
import { chooseField, INTEGERS, scalarAt } from '../../job/fields';
import type { Job } from '../../job/job';
import { policyOf } from '../../job/policy';
import { rewrite } from '../../job/rewrite';
import { rangesOf } from '../../job/shards';
import { windowSizeFor } from '../../job/windows';
import type { Slice } from '../../native-job';
import { offsetsPrograms, searchOnCard } from './program';

/** Offsets are u32. */
const MAX_ELEMENTS = 2 ** 32 - 1;

/** Gives the new array of offsets, or undefined if they went into `into`. */
export async function cellOffsets(
  core: ArrayCore<unknown>,
  given: { by?: unknown; cells: number; into?: unknown },
): Promise<ArrayCore<number> | undefined> {
  const options = checkOptions('options', given, ['by', 'cells', 'into']);
  const field = chooseField(core.codec, 'by', options.by, INTEGERS);
  const length = checkInteger('cells', options.cells, 0, MAX_ELEMENTS - 1) + 1;
  checkInteger('sorted.length', core.length, 0, MAX_ELEMENTS);
  const isNew = options.into === undefined;
  const offsets = isNew
    ? ArrayCore.create(u32, length, core.optionsAlongside({}))
    : checkOffsets(coreOf<number>('into', options.into), core.id, length);

  let unsorted = allocateBytes(1);
  function* plan(job: Job, target: Slice): Routine<void> {
    const source = job.use(core, { start: 0, count: core.length }, 'read');
    const [from, to] = [rangesOf(core, source), rangesOf(offsets, target)];
    const { card } = to[0].shard;
    const commands = job.on(card);
    const isOneCard = from.length === 1 && to.length === 1 && from[0].shard.card === card;
    if (!isOneCard || !policyOf(card).runsKernels) {
      const arrays = { sorted: source, offsets: target };
      return commands.add({ kind: 'cellOffsetsOnHost', ...arrays, field: field.native, unsorted });
    }
    const program = yield* resultOf(
      offsetsPrograms.prepare(card, { slabs: windowSizeFor(from[0]) }),
    );
    unsorted = searchOnCard(commands, program, { sorted: from[0], field, offsets: to[0] });
  }

  try {
    const span = { start: 0, count: length };
    await rewrite({ name: 'cellOffsets', core: offsets, span, alsoReads: [core] }, plan);
    if (unsorted[0] === 0) return isNew ? offsets : undefined;
    throw codedError(
      'ERR_VMA_INVALID_ARG',
      'The array is not sorted by its cell ids: sort it first',
    );
  } catch (error) {
    if (isNew) offsets.schedule.close();
    throw error;
  }
}

function checkOffsets(
  into: ArrayCore<number>,
  sortedId: number,
  length: number,
): ArrayCore<number> {
  if (scalarAt(into.codec, 0)?.name !== 'u32' || into.id === sortedId) {
    throw codedError('ERR_VMA_INVALID_ARG', 'Expected another array, of u32, for into');
  }
  if (into.length !== length) throw outOfRange('into.length', `cells + 1 = ${length}`, into.length);
  return into;
}

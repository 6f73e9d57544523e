// Where both arrays lie on one card, that searches for each cell. Otherwise the host walks the array.
import { type ArrayCore, coreOf } from '../../array/core';
import { resultOf, type Routine } from '../../array/schedule/task';
import { checkInteger, checkOptions } from '../../checks';
import { allocateBytes } from '../../codec/memory';
import { u32 } from '../../codec/scalars';
import { codedError, outOfRange } from '../../errors';
import { chooseField, INTEGERS, scalarAt } from '../../job/fields';
import { Job } from '../../job/job';
import { NewArrays } from '../../job/new-arrays';
import { policyOf } from '../../job/policy';
import { runQuery } from '../../job/query';
import { rewrite } from '../../job/rewrite';
import { rangesOf } from '../../job/shards';
import { windowSizeFor } from '../../job/windows';
import type { ArrayRange } from '../../native-job';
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
  const span = { start: 0, count: length };

  let unsorted = allocateBytes(1);
  function* plan(job: Job, offsets: ArrayCore<number>, target: ArrayRange): Routine<void> {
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

  function checkSorted(): void {
    if (unsorted[0] === 0) return;
    throw codedError(
      'ERR_VMA_INVALID_ARG',
      'The array is not sorted by its cell ids: sort it first',
    );
  }

  if (options.into !== undefined) {
    const into = checkOffsets(coreOf<number>('into', options.into), core.id, length);
    const what = { name: 'cellOffsets', core: into, span, alsoReads: [core] };
    await rewrite(what, (job, target) => plan(job, into, target));
    return void checkSorted();
  }

  using arrays = new NewArrays(u32, core.optionsAlongside({}), { zeroed: true });
  const made = await runQuery(core, undefined, function* (call) {
    const offsets = yield* arrays.make(call, length);
    const job = new Job('cellOffsets');
    yield* plan(job, offsets, job.use(offsets, span, 'write'));
    return call
      .submit(job.start)
      .toPromise()
      .then(() => offsets);
  });
  checkSorted();
  arrays.handOver(made);
  return made;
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

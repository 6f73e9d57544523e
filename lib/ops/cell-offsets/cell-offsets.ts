// The sorted array's cards search for each cell. If the host card is among them, it walks the array.
import { type ArrayCore, coreOf } from '../../array/core';
import { resultOf, type Routine } from '../../array/schedule/task';
import { checkInteger, checkOptions } from '../../checks';
import { allocateBytes } from '../../codec/memory';
import { u32 } from '../../codec/scalars';
import { codedError, outOfRange } from '../../errors';
import { chooseNullableField, INTEGERS, scalarAt } from '../../job/fields';
import { Job } from '../../job/job';
import { NewArrays } from '../../job/new-arrays';
import { policyOf } from '../../job/policy';
import { runQuery } from '../../job/query';
import { rewrite } from '../../job/rewrite';
import { areOnOneCard, rangesOf } from '../../job/shards';
import { windowSizeFor } from '../../job/windows';
import type { ArrayRange } from '../../native-job';
import { searchAcrossCards } from './across-cards';
import { CellSearch, offsetsPrograms } from './program';

/** Offsets are u32. */
const MAX_ELEMENTS = 2 ** 32 - 1;

/** Gives the new array of offsets, or undefined if they went into `into`. */
export async function cellOffsets(
  core: ArrayCore<unknown>,
  given: { by?: unknown; cells: number; into?: unknown },
): Promise<ArrayCore<number> | undefined> {
  const options = checkOptions('options', given, ['by', 'cells', 'into']);
  const field = chooseNullableField(core.codec, 'by', options.by, INTEGERS);
  const length = checkInteger('cells', options.cells, 0, MAX_ELEMENTS - 1) + 1;
  const whole = { start: 0, count: checkInteger('sorted.length', core.length, 0, MAX_ELEMENTS) };
  const span = { start: 0, count: length };

  let flags: Uint8Array[] = [];
  function* plan(job: Job, offsets: ArrayCore<number>, target: ArrayRange): Routine<void> {
    const source = job.use(core, whole, 'read');
    const [from, to] = [rangesOf(core, source), rangesOf(offsets, target)];
    const { card } = to[0].shard;
    if (from.length === 0 || from.some(({ shard }) => !policyOf(shard.card).runsKernels)) {
      flags = [allocateBytes(1)];
      const arrays = { sorted: source, offsets: target, unsorted: flags[0] };
      const id = { field: field.native, isNullable: field.validity !== undefined };
      job.on(card).add({ kind: 'cellOffsetsOnHost', ...arrays, ...id });
    } else if (from.length > 1 || to.length > 1 || !areOnOneCard(from[0].shard, to[0].shard)) {
      flags = yield* searchAcrossCards(job, { core, span: whole }, field, { core: offsets, span });
    } else {
      const variant = { slabs: windowSizeFor(from[0]) };
      const program = yield* resultOf(offsetsPrograms.prepare(card, variant));
      const commands = job.on(card);
      flags = [new CellSearch(commands, program, field).run(commands, from[0], to[0])];
    }
  }

  function checkSorted(): void {
    if (flags.every(([unsorted]) => unsorted === 0)) return;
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

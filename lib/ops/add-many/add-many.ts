// The engine streams the batch to each card that it touches, which picks out its own and adds by atomics.
import type { ArrayCore } from '../../array/core';
import { reportBatch } from '../../array/diagnostics';
import { type Call, runCall } from '../../array/schedule/call';
import type { Outcome, Routine } from '../../array/schedule/task';
import { IndexList } from '../../array/transfer/indices';
import { checkOptions } from '../../checks';
import type { Codec } from '../../codec/codec';
import { bytesOf, copyOf, kindOf, lengthOf } from '../../codec/memory';
import { codedError, invalidArgument, outOfRange } from '../../errors';
import { chooseField, INTEGERS, type ScalarField } from '../../job/fields';
import { Job } from '../../job/job';
import { policyOf } from '../../job/policy';
import { type ArrayShard, rangesOf, type ShardRange } from '../../job/shards';
import { windowSizeFor } from '../../job/windows';
import type { NativeIndices } from '../../native-job';
import { type AddProgram, addPrograms, launchesFor } from './program';

export async function addMany<T>(
  core: ArrayCore<T>,
  list: unknown,
  givenDeltas: unknown,
  given: { field?: unknown } | undefined,
): Promise<void> {
  const { schedule } = core;
  schedule.checkOpen();
  const options = checkOptions('options', given, ['field']);
  const field = chooseCounter(core.codec, options.field);
  const indices = new IndexList(list, core);
  let deltas = checkDeltas(field, givenDeltas, indices.length);

  const whole = core.spanOf({}); // The arguments' getters have run.
  const ranges = rangesOf(core, whole);
  const builds = ranges.map(buildFor);
  if (schedule.wouldWait || builds.some((build) => build && !build.isOver)) {
    indices.detach();
    deltas = copyOf(deltas);
  }

  function* add(call: Call): Routine<Promise<void>> {
    for (const build of builds) if (build && !build.isOver) yield build;
    const adding = indices.submit((values) => {
      schedule.guards.admitWrites(values);
      const job = new Job('addMany');
      job.use(core, whole, 'write');
      job.description.additions = {
        indices: values,
        limit: whole.count,
        field: field.native,
        deltas,
      };
      ranges.forEach((range, n) => {
        const commands = job.on(range.shard.card);
        const program = programFor(range, builds[n], values);
        commands.add({ kind: 'continueIfAdding', ...range.shard.name });
        const target = { range, pages: range.shard, field };
        const launches = program ? launchesFor(commands, program, target) : [];
        commands.add({ kind: 'addMany', ...range.shard.name, launches });
      });
      return call.submit(job.start);
    });
    return adding.toPromise();
  }

  const callOptions = { array: schedule, effect: 'writes', writesOnly: indices.values } as const;
  return reportBatch(core, 'addMany', indices.length, () => runCall(callOptions, add));
}

/** The host card needs no program. */
function buildFor(range: ShardRange): Outcome<AddProgram> | undefined {
  const { card } = range.shard;
  if (!policyOf(card).runsKernels) return undefined;
  return addPrograms.prepare(card, { slabs: windowSizeFor(range) });
}

/** A card that could not build its program fails only a call that has an index there. */
function programFor(
  range: ShardRange<ArrayShard>,
  build: Outcome<AddProgram> | undefined,
  indices: NativeIndices,
): AddProgram | undefined {
  try {
    return build?.take();
  } catch (error) {
    for (const index of indices) {
      if (range.shard.rangeOf({ start: Number(index), count: 1 }).count > 0) throw error;
    }
    return undefined;
  }
}

export function chooseCounter(codec: Codec<unknown>, path: unknown): ScalarField {
  const field = chooseField(codec, 'field', path, INTEGERS);
  if (field.codec.size >= 4) return field;
  const message = `addMany needs a field of 32 or 64 bits, not ${field.name}`;
  throw codedError('ERR_VMA_INVALID_ARG', message);
}

/** One delta for all, or one for each index. Sums wrap, so each may be signed or not. */
export function checkDeltas(field: ScalarField, deltas: unknown, count: number): Uint8Array {
  const bits = 8 * field.codec.size;
  if (typeof deltas === 'number' || typeof deltas === 'bigint') {
    const isWhole = typeof deltas === 'bigint' || Number.isSafeInteger(deltas);
    if (!(isWhole && deltas >= -(2 ** (bits - 1)) && deltas < 2 ** bits)) {
      throw outOfRange('deltas', `an integer of ${bits} bits`, deltas);
    }
    return new Uint8Array(BigInt64Array.of(BigInt(deltas)).buffer, 0, field.codec.size);
  }
  const kinds = bits === 32 ? ['Int32Array', 'Uint32Array'] : ['BigInt64Array', 'BigUint64Array'];
  if (!kinds.includes(kindOf(deltas) ?? '')) {
    throw invalidArgument('deltas', `an integer, or one of ${kinds.join(', ')}`, deltas);
  }
  const length = lengthOf(deltas as ArrayBufferView);
  if (length !== count)
    throw outOfRange('deltas.length', `${count}, one for each index or key,`, length);
  return bytesOf('deltas', deltas as ArrayBufferView);
}

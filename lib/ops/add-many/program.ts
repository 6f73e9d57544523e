import { viewOf } from '../../codec/memory';
import { u64 } from '../../codec/scalars';
import { type FieldKey, fieldOfKey, type ScalarField } from '../../job/fields';
import { type CommandList, launchOf } from '../../job/job';
import { Field, fieldIn, uint } from '../../job/kernel-types';
import { type Program, ProgramFamily, type Verdict } from '../../job/program';
import { randomWords, Sample } from '../../job/samples';
import type { ShardRange } from '../../job/shards';
import { windowSource, windowsOf } from '../../job/windows';
import type { Launch } from '../../native-job';
import kernels from './add_many.cl';

export type AddProgram = Program<{ slabs: number }>;

export const addPrograms = new ProgramFamily<{ slabs: number }>({
  name: 'addMany',
  source: ({ slabs }) => [windowSource(slabs), kernels],
  examples: [{ slabs: 1 }],
  selfTest: (program, newList) => [
    tryAdding(newList(), program, ['u32', 4], 150),
    tryAdding(newList(), program, ['u64', 8], 150),
    tryAdding(newList(), program, ['u64', 3], 40),
  ],
});

/** The engine adds the batch to their arguments, and gives them their number of groups. */
export function launchesFor(program: AddProgram, range: ShardRange, field: ScalarField): Launch[] {
  const packed = Field.pack(fieldIn(field, range.shard.elementBytes));
  return windowsOf(range, program.variant.slabs).map(({ args }) =>
    launchOf(program, 'add_many', 0, [...args, packed]),
  );
}

/** With `count` above the sample's length, indices come twice. */
function tryAdding(
  commands: CommandList,
  program: AddProgram,
  key: FieldKey,
  count: number,
): Verdict {
  const field = fieldOfKey(key);
  const { offset, bytes } = field.native;
  const sample = new Sample(41, 16, []);
  const range = sample.upload(commands, program.variant.slabs);
  const indices = BigUint64Array.from({ length: count }, (_, n) => BigInt((7 * n) % sample.length));
  const deltas = new Uint8Array(randomWords(2 * count).buffer);
  const batch = [
    commands.scratchWith(new Uint8Array(indices.buffer)),
    uint(count),
    commands.scratchWith(deltas),
    uint(u64.size),
  ];
  for (const { kernel, args } of launchesFor(program, range, field)) {
    commands.launchItems(program, kernel, count, [...args, ...batch]);
  }
  const found = sample.download(commands, range);

  const expected = viewOf(sample.bytes.slice());
  indices.forEach((index, n) => {
    const at = Number(index) * sample.elementBytes + offset;
    const sum = expected.getBigUint64(at, true) + viewOf(deltas).getBigUint64(n * u64.size, true);
    if (bytes === 8) expected.setBigUint64(at, sum, true);
    else expected.setUint32(at, Number(BigInt.asUintN(32, sum)), true);
  });
  return () => Buffer.compare(found, new Uint8Array(expected.buffer)) === 0;
}

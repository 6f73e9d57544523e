import type { Codec } from '../../codec/codec';
import { viewOf } from '../../codec/memory';
import { EVERY_ELEMENT } from '../../job/conditions/predicate';
import { fieldOfKey, type ScalarField } from '../../job/fields';
import groupScan from '../../job/kernels/group_scan.cl';
import { policyOf } from '../../job/policy';
import { ProgramFamily } from '../../job/program';
import { type Sample, sweepTrials } from '../../job/samples';
import { isNarrow, Sweep, sweepMacros, sweepSource, type SweepVariant } from '../../job/sweep';
import type { Span } from '../../checks';
import { SUM_SOURCE } from '../sum/sum';
import kernels from './scan.cl';
import { Route, scanOnCard } from './segments';

export const scanPrograms = new ProgramFamily<SweepVariant>({
  name: 'scan',
  macros(variant) {
    const addsWords =
      isNarrow(variant) && variant.shape && fieldOfKey(variant.shape.value).kind !== 'float';
    return { ...sweepMacros(variant), Sum: addsWords ? 'uint' : 'ulong' };
  },
  source: (variant) => [
    ...sweepSource(variant),
    Route.declaration,
    ...SUM_SOURCE,
    groupScan,
    kernels,
  ],
  examples: [
    { slabs: 1 },
    {
      slabs: 1,
      shape: { value: ['u32', 0], tested: ['u32', 0], elementBytes: 4, filter: 'everyElement' },
    },
  ],

  selfTest: (program, newList) =>
    sweepTrials(program).flatMap(({ sample, field, sweepOn }, n) => {
      const commands = newList();
      if (field.kind === 'float' && !policyOf(commands.card).hasDoubles) return [];
      const { selection, segmentLength } = sweepOn(commands);
      const inclusive = n % 2 === 1;
      const all = { ...selection, predicate: EVERY_ELEMENT };
      scanOnCard(new Sweep(commands, program, all, segmentLength), inclusive);
      const found = sample.download(commands, selection.range);
      return () => Buffer.compare(found, scanned(sample, field, selection.range, inclusive)) === 0;
    }),
});

/** The sample's bytes as a scan should leave them. */
function scanned(sample: Sample, field: ScalarField, span: Span, inclusive: boolean): Uint8Array {
  const bytes = sample.bytes.slice();
  const view = viewOf(bytes);
  const { codec, native } = field as ScalarField & { codec: Codec<number | bigint> };
  const wrap = field.kind === 'signed' ? BigInt.asIntN : BigInt.asUintN;
  const isBig = native.bytes === 8 && field.kind !== 'float';
  const shift = 32 - 8 * native.bytes;
  function add(sum: number | bigint, term: number | bigint): number | bigint {
    if (typeof sum === 'bigint') return wrap(64, sum + (term as bigint));
    const total = sum + (term as number);
    if (field.kind === 'float') return total;
    return field.kind === 'signed' ? (total << shift) >> shift : (total << shift) >>> shift;
  }

  let sum: number | bigint = isBig ? 0n : 0;
  for (let index = span.start; index < span.start + span.count; index++) {
    const before = sum;
    sum = add(sum, sample.valueAt(field, index) as number | bigint);
    codec.encode(view, index * sample.elementBytes + native.offset, inclusive ? sum : before);
  }
  return bytes;
}

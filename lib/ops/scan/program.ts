import type { Codec } from '../../codec/codec';
import { viewOf } from '../../codec/memory';
import { EVERY_ELEMENT } from '../../job/conditions/predicate';
import { fieldOfKey, type ScalarField } from '../../job/fields';
import { LOOK_BACK_SOURCE } from '../../job/look-back';
import { ProgramFamily, type Verdict } from '../../job/programs/program';
import { type Sample, sweepTrials } from '../../job/programs/samples';
import {
  isNarrow,
  lanesOf,
  Sweep,
  sweepMacros,
  sweepSource,
  type SweepVariant,
} from '../../job/sweep';
import type { Span } from '../../checks';
import onePass from './one_pass.cl';
import kernels from './scan.cl';
import {
  heldLengthOf,
  heldRoundsOf,
  Route,
  scanInOnePass,
  scanInTwoPasses,
  SumOrder,
} from './segments';

export const scanPrograms = new ProgramFamily<SweepVariant>({
  name: 'scan',
  hasFastPaths: () => true,
  macros(variant) {
    const addsWords =
      isNarrow(variant) && variant.shape && fieldOfKey(variant.shape.value).kind !== 'float';
    return {
      ...sweepMacros(variant),
      Sum: addsWords ? 'uint' : 'ulong',
      HELD_ROUNDS: heldRoundsOf(variant),
    };
  },
  source: (variant) => [
    ...sweepSource(variant),
    Route.declaration,
    SumOrder.declaration,
    ...LOOK_BACK_SOURCE,
    kernels,
    onePass,
  ],
  examples: [
    { slabs: 1 },
    {
      slabs: 1,
      shape: { value: ['u32', 0], tested: ['u32', 0], elementBytes: 4, filter: 'everyElement' },
    },
  ],

  selfTest: (program, newList) =>
    sweepTrials(program, program.fastPaths.looksBack ? 3 : 2).flatMap((trial, n) => {
      const inclusive = n % 2 === 1;
      function attempt(scan: typeof scanInOnePass, length?: number, start?: number): Verdict {
        const { sample, field } = trial;
        const { commands, selection, segmentLength } = trial.sweepOn(newList());
        const range = { ...selection.range, start: start ?? selection.range.start };
        const all = { range, field, predicate: EVERY_ELEMENT };
        scan(new Sweep(commands, program, all, length ?? segmentLength), inclusive);
        const found = sample.download(commands, range);
        return () => Buffer.compare(found, scanned(sample, field, range, inclusive)) === 0;
      }
      const verdicts = [attempt(scanInTwoPasses)];
      if (program.fastPaths.looksBack && trial.field.kind !== 'float') {
        // Many short segments, and then a whole one.
        verdicts.push(attempt(scanInOnePass, 32 * lanesOf(program.variant)));
        verdicts.push(attempt(scanInOnePass, heldLengthOf(program), 0));
      }
      return verdicts;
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

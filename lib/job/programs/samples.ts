// Made-up elements in scratch memory, for the programs' self-tests.
import { allocateBytes, viewOf } from '../../codec/memory';
import { keyOf } from '../conditions/keys';
import { ACCEPT, EVERY_ELEMENT, type Predicate, REJECT } from '../conditions/predicate';
import { fieldOfKey, type ScalarField, type ScalarValue, valueAt } from '../fields';
import type { CommandList } from '../job';
import type { Program } from './program';
import { downloadRange, scratchRange, type ShardRange, uploadRange } from '../shards';
import { type Shape, Sweep, type SweepVariant, tileLengthOf } from '../sweep';

const MAX_SAMPLE_BYTES = 256 * 1024;
/** A field has this many different values, so there are ties. */
const DISTINCT_VALUES = 61;
/** A range begins here, so that it doesn't begin with a slab, a tile or a load. */
const SKIPPED = 3;
const SHORT_SAMPLE_LENGTH = 300;

/** The general program is tried on each kind of scalar and of condition, aligned and not. */
const GENERAL_SHAPES: Shape[] = [
  { value: ['u32', 4], tested: ['i16', 2], elementBytes: 12, filter: 'oneRange' },
  { value: ['f64', 3], tested: ['f64', 3], elementBytes: 13, filter: 'listOfTests' },
  { value: ['i64', 0], tested: ['i64', 0], elementBytes: 16, filter: 'everyElement' },
  { value: ['f16', 0], tested: ['f32', 4], elementBytes: 8, filter: 'oneRange' },
];

/** What `vma doctor` tries of a program that sweeps. */
export const SWEEP_EXAMPLES: readonly SweepVariant[] = [
  { slabs: 1 },
  {
    slabs: 1,
    shape: { value: ['u32', 0], tested: ['u32', 0], elementBytes: 4, filter: 'oneRange' },
  },
];

/** Random numbers of 32 bits, the same in every run. */
export function randomWords(count: number): Uint32Array {
  const words = new Uint32Array(count);
  let state = 0x2545f491;
  for (let n = 0; n < count; n++) {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    words[n] = state;
  }
  return words;
}

/** Random elements. The floats among `fields` are small quarters, whose sums are exact. */
export class Sample {
  readonly bytes: Uint8Array;
  readonly view: DataView;
  readonly elementBytes: number;
  readonly length: number;

  /** It is shorter than `length` where the elements are large. */
  constructor(length: number, elementBytes: number, fields: readonly ScalarField[]) {
    this.length = Math.min(length, Math.max(Math.floor(MAX_SAMPLE_BYTES / elementBytes), 8));
    this.elementBytes = elementBytes;
    const size = this.length * elementBytes;
    this.bytes = new Uint8Array(randomWords(Math.ceil(size / 4)).buffer, 0, size);
    this.view = viewOf(this.bytes);
    for (const field of new Set(fields)) this.#tame(field);
  }

  valueAt(field: ScalarField, index: number): ScalarValue {
    return valueAt(field, this.view, index * this.elementBytes);
  }

  /** Puts the elements on the list's card, in several slabs if the program takes several. */
  upload(commands: CommandList, slabs: number): ShardRange {
    const { length, elementBytes } = this;
    const slabLength = slabs > 1 ? Math.ceil(0.9 * length) : length;
    const range = scratchRange(commands.job, commands.card, { length, elementBytes, slabLength });
    uploadRange(commands, this.bytes, range);
    return range;
  }

  /** Returns the memory that all the elements will be in, as the commands so far leave them. */
  download(commands: CommandList, { shard }: ShardRange): Uint8Array {
    const bytes = allocateBytes(this.bytes.length);
    downloadRange(commands, { shard, start: 0, count: this.length }, bytes);
    return bytes;
  }

  #tame({ codec, kind, native }: ScalarField): void {
    const { bytes, view, elementBytes } = this;
    for (let index = 0; index < this.length; index++) {
      const at = index * elementBytes + native.offset;
      const choice = bytes[at] % DISTINCT_VALUES;
      if (kind === 'float') codec.encode(view, at, (choice - 30) / 4);
      else if (kind === 'bool') bytes[at] = choice % 3;
      else for (let n = 0; n < native.bytes; n++) bytes[at + n] = choice * (37 + 2 * n) + n;
    }
  }
}

export interface SweepTrial {
  readonly sample: Sample;
  readonly field: ScalarField;
  /** Uploads the sample anew. Its segments have two tiles each. */
  sweepOn(commands: CommandList): Sweep;
}

/** Selections that the program was built for. The first has more than `tiles` tiles. */
export function sweepTrials(program: Program<SweepVariant>, tiles = 2): SweepTrial[] {
  const { shape: ownShape, slabs } = program.variant;
  const tile = tileLengthOf(program);
  return (ownShape ? [ownShape] : GENERAL_SHAPES).map((shape, n) => {
    const field = fieldOfKey(shape.value);
    const tested = String(shape.tested) === String(shape.value) ? field : fieldOfKey(shape.tested);
    const length = n === 0 ? tiles * tile + SHORT_SAMPLE_LENGTH : SHORT_SAMPLE_LENGTH;
    const sample = new Sample(length, shape.elementBytes, [tested, field]);
    const predicate = predicateFor(sample, tested, shape.filter);
    function sweepOn(commands: CommandList): Sweep {
      const { shard } = sample.upload(commands, slabs);
      const range = { shard, start: SKIPPED, count: sample.length - SKIPPED - 1 };
      return new Sweep(commands, program, { range, predicate, field }, 2 * tile);
    }
    return { sample, field, sweepOn };
  });
}

/** A condition that about half of the sample meets. */
function predicateFor(sample: Sample, field: ScalarField, filter: Shape['filter']): Predicate {
  if (filter === 'everyElement') return EVERY_ELEMENT;
  const keys = new BigUint64Array(8)
    .map((_, index) => keyOf(field, sample.valueAt(field, index)) as bigint)
    .sort();
  const inRange = { mode: 'keyInRange', field, low: keys[2], high: keys[6] } as const;
  if (filter === 'oneRange') {
    return { tests: [{ ...inRange, ifTrue: ACCEPT, ifFalse: REJECT }], first: 0 };
  }
  const operand = sample.bytes.slice(4 * sample.elementBytes, 4 * sample.elementBytes + 1);
  const tests: Predicate['tests'] = [
    { mode: 'bytesEqual', offset: 0, operand, ifTrue: REJECT, ifFalse: ACCEPT },
    { mode: 'keyInList', field, keys, ifTrue: 0, ifFalse: REJECT },
    { ...inRange, ifTrue: 0, ifFalse: 1 },
  ];
  return { tests, first: 2 };
}

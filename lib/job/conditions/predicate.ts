// A condition as data: a list of tests, each of which names the test to make next, or the verdict.
// One kernel and one loop on the host evaluate it for every type.
import { allocateBytes, viewOf } from '../../codec/memory';
import { u32, u64 } from '../../codec/scalars';
import { roundUp } from '../../util/round-up';
import { type NullableField, type ScalarField, valueAt } from '../fields';
import { Field, fieldIn, kernelStruct } from '../kernel-types';
import { packKeySet, SET_SEED } from './key-set';
import { KEYS_OF_TRUE, valueOfKey } from './keys';

export const REJECT = 0xfffffffe;
export const ACCEPT = 0xffffffff;

export type Comparison =
  | { mode: 'keyInRange'; field: ScalarField; low: bigint; high: bigint }
  | { mode: 'keyInList'; field: ScalarField; keys: BigUint64Array }
  | { mode: 'bytesEqual'; offset: number; operand: Uint8Array };

type Test = Comparison & { ifTrue: number; ifFalse: number };

/** Each test leads to an earlier one, or to a verdict. */
export interface Predicate {
  tests: Test[];
  first: number;
}

export const EVERY_ELEMENT: Predicate = { tests: [], first: ACCEPT };

/** kernels/sweep.cl has the same order. */
const MODES = ['keyInRange', 'keyInList', 'bytesEqual'];

export const KernelTest = kernelStruct('Test', {
  /** For 'bytesEqual', only its offset counts. */
  field: Field,
  /** For 'keyInList', the seed of its set. */
  low: u64,
  high: u64,
  mode: u32,
  if_true: u32,
  if_false: u32,
  /** The set of keys or the bytes to compare with, counted in bytes from the first test. */
  operand_offset: u64,
  operand_bytes: u32,
});

/** Also rejects the elements in which the field is null. */
export function withoutNulls(
  predicate: Predicate,
  { validity }: Pick<NullableField, 'validity'>,
): Predicate {
  const { tests, first } = predicate;
  if (!validity || first === REJECT) return predicate;
  const exits = { ifTrue: first, ifFalse: REJECT };
  const hasValue: Test = { mode: 'keyInRange', field: validity, ...KEYS_OF_TRUE, ...exits };
  return { tests: [...tests, hasValue], first: tests.length };
}

/** The test, if one range of keys decides. */
export function soleRangeOf({
  tests,
  first,
}: Predicate): (Test & { mode: 'keyInRange' }) | undefined {
  if (first >= REJECT) return undefined;
  const test = tests[first];
  return test.mode === 'keyInRange' && test.ifTrue >= REJECT && test.ifFalse >= REJECT
    ? test
    : undefined;
}

/** The tests and then their operands, as kernels read them. */
export function packPredicate({ tests }: Predicate, elementBytes: number): Uint8Array {
  const { codec } = KernelTest;
  const operands = tests.map(operandOf);
  const roomFor = (operand: Uint8Array): number => roundUp(operand.length, u64.size);
  let offset = tests.length * codec.size;
  const bytes = allocateBytes(operands.reduce((size, operand) => size + roomFor(operand), offset));
  const view = viewOf(bytes);
  tests.forEach((test, n) => {
    codec.encode(view, n * codec.size, {
      field:
        test.mode === 'bytesEqual'
          ? { offset: test.offset, bytes: 1, kind: 0, aligned: 1 }
          : fieldIn(test.field, elementBytes),
      low: test.mode === 'keyInRange' ? test.low : BigInt(SET_SEED),
      high: test.mode === 'keyInRange' ? test.high : 0n,
      mode: MODES.indexOf(test.mode),
      if_true: test.ifTrue,
      if_false: test.ifFalse,
      operand_offset: BigInt(offset),
      operand_bytes: operands[n].length,
    });
    bytes.set(operands[n], offset);
    offset += roomFor(operands[n]);
  });
  return bytes;
}

function operandOf(test: Test): Uint8Array {
  if (test.mode === 'bytesEqual') return test.operand;
  return test.mode === 'keyInList' ? packKeySet(test.keys) : allocateBytes(0);
}

/** Whether the element at a byte offset passes. */
export type Matcher = (view: DataView, element: number) => boolean;

/** The host's side. It compares values where kernels compare keys, and so is a check on them. */
export function matcherOf({ tests, first }: Predicate): Matcher {
  const comparisons = tests.map(comparisonOf);
  return (view, element) => {
    let next = first;
    while (next < REJECT) {
      next = comparisons[next](view, element) ? tests[next].ifTrue : tests[next].ifFalse;
    }
    return next === ACCEPT;
  };
}

function comparisonOf(test: Comparison): Matcher {
  if (test.mode === 'bytesEqual') {
    const { offset, operand } = test;
    return (view, element) =>
      operand.every((byte, n) => view.getUint8(element + offset + n) === byte);
  }
  const { field } = test;
  if (test.mode === 'keyInList') {
    const values = new Set(Array.from(test.keys, (key) => valueOfKey(field, key)));
    return (view, element) => values.has(valueAt(field, view, element));
  }
  const low = valueOfKey(field, test.low);
  const high = valueOfKey(field, test.high);
  return (view, element) => {
    const value = valueAt(field, view, element);
    return low <= value && value <= high;
  };
}

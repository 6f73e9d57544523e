// What a hash table keeps for each group. A slot is 32-bit words: a header, the key, and the
// accumulators. Zero words are an empty slot, and also accumulators that have seen nothing.
//
// The key is the parts' words one after another, which compare, as unsigned integers, in the order
// that the rows are wanted in. kernels/keys.cl says how a slot stores it.
import { shapeOf } from '../../codec/shape';
import type { ScalarName } from '../../codec/layout';
import type { ScalarField } from '../../job/fields';
import { roundUp } from '../../util/round-up';
import type { AggregateColumn, Buckets, Grouping, KeyColumn, Operand } from './grouping';

/** kernels/keys.cl and kernels/slots.cl have the same orders. */
export const PART_KINDS = ['scalar', 'text', 'enum', 'integerBucket', 'floatBucket'] as const;
export const OPERATIONS = ['count', 'sum', 'wideSum', 'floatSum', 'min', 'max', 'moments'] as const;

export type Operation = (typeof OPERATIONS)[number];

/** A field as plain data. A nullable's flag follows its `bytes`. */
export interface Input {
  readonly offset: number;
  readonly bytes: number;
  readonly scalar: ScalarName | undefined;
  readonly isNullable: boolean;
}

/** A nullable's words begin with a 1 for null, or a 0. */
export interface KeyPart extends Input {
  readonly kind: (typeof PART_KINDS)[number];
  /** Its first, counted from the key's. */
  readonly word: number;
}

export interface Accumulator extends Input {
  readonly operation: Operation;
  /** Its first, counted from the slot's. It is even. */
  readonly word: number;
  /** The same in local memory, where a count takes only one word. */
  readonly localWord: number;
  /** The position of the 'count' of its values, where it needs one. */
  readonly counter?: number;
}

/** All that a program may be specialized for. It is plain data, without names or users' values. */
export interface SlotLayout {
  readonly elementBytes: number;
  readonly parts: readonly KeyPart[];
  readonly accumulators: readonly Accumulator[];
  readonly keyWords: number;
  readonly slotWords: number;
  readonly localSlotWords: number;
}

/** How to compute a grouping. */
export interface GroupPlan {
  readonly grouping: Grouping;
  readonly layout: SlotLayout;
  /** One for each part. The words of one that descends are inverted, but for NaN and null. */
  readonly keys: readonly { readonly column: KeyColumn; readonly descends: boolean }[];
  /** For each aggregate: what it is computed from, and the count that says if it has a value. */
  readonly sources: readonly { readonly own: Accumulator; readonly count?: Accumulator }[];
}

const WORD_BYTES = 4;
const NO_INPUT: Input = { offset: 0, bytes: 1, scalar: undefined, isNullable: false };

/** `elements` is how many there are at most. */
export function planOf(grouping: Grouping, elementBytes: number, elements: number): GroupPlan {
  const { orderBy, descending } = grouping;
  const keys = grouping.keys
    .toSorted((a, b) => Number(b === orderBy) - Number(a === orderBy))
    .map((column) => ({ column, descends: descending && (orderBy ?? column) === column }));
  let keyWords = 0;
  const parts = keys.map(({ column }) => {
    const part = { ...inputOf(column.operand), kind: partKindOf(column), word: keyWords };
    keyWords += Number(part.isNullable) + valueWordsOf(part);
    return part;
  });

  const accumulators = new Accumulators(keyWords);
  const sources = grouping.aggregates.map((column) => accumulators.addFor(column, elements));
  const { list, words, localWords: localSlotWords } = accumulators;
  const slotWords = words > 2 ? roundUp(words, 4) : words;
  const layout = { elementBytes, parts, accumulators: list, keyWords, slotWords, localSlotWords };
  return { grouping, layout, keys, sources };
}

export function valueWordsOf({ kind, bytes }: Pick<KeyPart, 'kind' | 'bytes'>): number {
  return kind === 'floatBucket' ? 2 : Math.ceil(bytes / WORD_BYTES);
}

/** Where the first bucket that begins within the field's range does, counted from its lowest value. */
export function firstBucketOf(
  { kind, native }: ScalarField,
  { width, origin }: Buckets & { kind: 'integer' },
): bigint {
  const lowest = kind === 'signed' ? -(1n << BigInt(8 * native.bytes - 1)) : 0n;
  return (((origin - lowest) % width) + width) % width;
}

/** Whether kernels need doubles and 64-bit atomics, either of which a card may lack. */
export function needsOf({ grouping, layout }: GroupPlan): { doubles: boolean; atomics: boolean } {
  const uses = (test: (it: Accumulator) => boolean): boolean => layout.accumulators.some(test);
  const addsFloats = uses(({ operation }) => operation === 'floatSum' || operation === 'moments');
  return {
    doubles:
      addsFloats ||
      layout.parts.some(({ kind }) => kind === 'floatBucket') ||
      grouping.aggregates.some(({ kind }) => kind === 'mean'),
    atomics: addsFloats || uses(({ operation, bytes }) => isExtreme(operation) && bytes === 8),
  };
}

/** Aggregates that need the same accumulator share it. */
class Accumulators {
  readonly list: Accumulator[] = [];
  words: number;
  localWords: number;

  constructor(keyWords: number) {
    this.words = roundUp(1 + keyWords, 2);
    this.localWords = 1 + keyWords;
  }

  addFor({ kind, operand }: AggregateColumn, elements: number): GroupPlan['sources'][number] {
    const input = operand ? inputOf(operand) : NO_INPUT;
    const counted = input.isNullable ? { ...input, scalar: undefined } : NO_INPUT;
    if (kind === 'count') return { own: this.#add('count', counted) };
    if (kind === 'min' || kind === 'max') {
      const own = this.#add(kind, input);
      return input.isNullable ? { own, count: this.#add('count', counted) } : { own };
    }
    const summing = summingFor(operand?.scalar as ScalarField, elements);
    if (kind === 'sum') return { own: this.#add(summing, input) };
    const count = this.#add('count', counted);
    if (kind === 'mean') return { own: this.#add(summing, input), count };
    return { own: this.#add('moments', input, this.list.indexOf(count)), count };
  }

  #add(operation: Operation, input: Input, counter?: number): Accumulator {
    const known = this.list.find(
      (it) =>
        it.operation === operation &&
        it.offset === input.offset &&
        it.isNullable === input.isNullable,
    );
    if (known) return known;
    const { words: word, localWords: localWord } = this;
    const added = { ...input, operation, word, localWord, counter };
    const words = operation === 'moments' ? 6 : operation === 'wideSum' ? 4 : 2;
    this.words += words;
    this.localWords +=
      operation === 'count' || (isExtreme(operation) && input.bytes < 8) ? 1 : words;
    this.list.push(added);
    return added;
  }
}

function isExtreme(operation: Operation): boolean {
  return operation === 'min' || operation === 'max';
}

/** A 'sum' has 64 bits with a sign, and a 'wideSum' 128. */
function summingFor({ kind, native }: ScalarField, elements: number): Operation {
  if (kind === 'float') return 'floatSum';
  return elements * 2 ** (8 * native.bytes) < 2 ** 63 && native.bytes < 8 ? 'sum' : 'wideSum';
}

function inputOf({ codec, offset, scalar, isNullable }: Operand): Input {
  return { offset, bytes: codec.size, scalar: scalar?.name, isNullable };
}

function partKindOf({ operand, buckets }: KeyColumn): KeyPart['kind'] {
  if (buckets) return `${buckets.kind}Bucket`;
  if (operand.scalar) return 'scalar';
  return shapeOf(operand.codec)?.kind === 'enum' ? 'enum' : 'text';
}

// The hash table for elements that no kernel takes. Its slots are like a card's, so that a card can add
// them to its own. They lie densely, in the order that their keys came in, and an index finds them.
import { randomInt } from 'node:crypto';
import { allocateBytes, allocateItems, viewOf } from '../../../codec/memory';
import type { HostLoop } from '../../../job/host-loop';
import { checkResultFits } from '../grouping';
import type { GroupPlan } from '../layout';
import { type Adder, adderOf } from './accumulators';
import { partWriterOf, writeKeyColumn } from './keys';

/** kernels/keys.cl says what these are for. */
const IS_TAKEN = 0x80000000;
const FIRST_MASK = 0xb5e1c700;

const FIRST_ROOM = 64;
const WORD_BYTES = 4;
const SEED = randomInt(2 ** 32);

export class HostTable implements HostLoop<void> {
  readonly plan: GroupPlan;
  groups = 0;
  slots: DataView;
  /** The result's row for each slot, with only its keys filled in. */
  rows: DataView;
  readonly slotBytes: number;
  readonly #key: Uint32Array;
  readonly #partWriters: ReturnType<typeof partWriterOf>[];
  readonly #adders: Adder[];
  readonly #keyOffsets: number[];
  /** Pairs of a key's hash and its slot's number plus one. At least half of them are zero. */
  #index = new Uint32Array(4 * FIRST_ROOM);

  constructor(plan: GroupPlan) {
    const { grouping, layout, keys } = plan;
    this.plan = plan;
    this.slotBytes = layout.slotWords * WORD_BYTES;
    this.slots = viewOf(allocateBytes(FIRST_ROOM * this.slotBytes));
    this.rows = viewOf(allocateBytes(FIRST_ROOM * grouping.codec.size));
    this.#key = new Uint32Array(layout.keyWords);
    this.#partWriters = keys.map((it, n) => partWriterOf(layout.parts[n], it.column, it.descends));
    this.#adders = layout.accumulators.map(adderOf);
    this.#keyOffsets = grouping.keys.map(({ name }) => grouping.codec.offsetOf(name));
  }

  /** Those that are taken. */
  get takenSlots(): Uint8Array {
    return new Uint8Array(this.slots.buffer, 0, this.groups * this.slotBytes);
  }

  visit(view: DataView, element: number): void {
    for (const write of this.#partWriters) write(view, element, this.#key);
    const slot = this.#enter(view, element) * this.slotBytes;
    for (const add of this.#adders) add(view, element, this.slots, slot);
  }

  answer(): void {}

  keyWord(group: number, word: number): number {
    const slot = group * this.slotBytes;
    const mask = FIRST_MASK + this.slots.getUint32(slot, true) - IS_TAKEN;
    return (this.slots.getUint32(slot + (1 + word) * WORD_BYTES, true) ^ mask) >>> 0;
  }

  #enter(view: DataView, element: number): number {
    const [key, index] = [this.#key, this.#index];
    let hash = SEED;
    for (let word = 0; word < key.length; word++) hash = stir(hash ^ key[word]);
    const last = index.length / 2 - 1;
    for (let place = hash & last; ; place = (place + 1) & last) {
      const group = index[2 * place + 1] - 1;
      if (group >= 0 && index[2 * place] === hash && this.#hasKey(group)) return group;
      if (group >= 0) continue;
      index[2 * place] = hash;
      index[2 * place + 1] = this.groups + 1;
      return this.#addGroup(view, element);
    }
  }

  #hasKey(group: number): boolean {
    const key = this.#key;
    for (let word = 0; word < key.length; word++) {
      if (this.keyWord(group, word) !== key[word]) return false;
    }
    return true;
  }

  #addGroup(view: DataView, element: number): number {
    const { keys, codec } = this.plan.grouping;
    const group = this.groups++;
    checkResultFits(this.plan.grouping, this.groups);
    const slot = group * this.slotBytes;
    let number = 0;
    while (this.#key.includes(FIRST_MASK + number)) number++;
    this.slots.setUint32(slot, IS_TAKEN + number, true);
    this.#key.forEach((word, n) =>
      this.slots.setUint32(slot + (1 + n) * WORD_BYTES, word ^ (FIRST_MASK + number), true),
    );
    keys.forEach((column, n) =>
      writeKeyColumn(column, view, element, this.rows, group * codec.size + this.#keyOffsets[n]),
    );
    if (this.groups * this.slotBytes === this.slots.byteLength) this.#grow();
    return group;
  }

  #grow(): void {
    this.slots = doubled(this.slots);
    this.rows = doubled(this.rows);
    const old = this.#index;
    const index = allocateItems(Uint32Array, 2 * old.length);
    const last = index.length / 2 - 1;
    for (let at = 0; at < old.length; at += 2) {
      if (old[at + 1] === 0) continue;
      let place = old[at] & last;
      while (index[2 * place + 1] !== 0) place = (place + 1) & last;
      index[2 * place] = old[at];
      index[2 * place + 1] = old[at + 1];
    }
    this.#index = index;
  }
}

function stir(word: number): number {
  const once = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return (twice ^ (twice >>> 16)) >>> 0;
}

function doubled({ buffer, byteLength }: DataView): DataView {
  const bytes = allocateBytes(2 * byteLength);
  bytes.set(new Uint8Array(buffer));
  return viewOf(bytes);
}

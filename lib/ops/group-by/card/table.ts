// Plans the work on one card's hash table: the host's side of kernels/table.cl and kernels/rows.cl.
import type { Card } from '../../../cards/card';
import { allocateBytes, viewOf } from '../../../codec/memory';
import { u64 } from '../../../codec/scalars';
import type { CommandList, Kernels } from '../../../job/job';
import { uint, ulong, ulongAt } from '../../../job/kernel-types';
import { policyOf } from '../../../job/policy';
import { cutInto } from '../../../job/shards';
import type { Sweep } from '../../../job/sweep';
import type { KernelArgument } from '../../../native-job';
import { mostRowsOf } from '../grouping';
import type { GroupPlan } from '../layout';
import { packPlan, Pass, Status, Table } from './structs';

const BUFFERS = 4;
const SLOTS_PER_GROUP = 2;
/** Past this share of taken slots, probes get long. */
const MAX_LOAD = 0.75;
const MIN_SAMPLED_SLOTS = 1024;
const MAX_SLOTS = 2 ** 32 - 1;
const WORD_BYTES = 4;
const VECTOR_BYTES = 16;
/** Each work-item of `clear_slots` writes so many vectors. */
export const CLEARED_VECTORS = 4;
const ENTRY_BYTES = 16;
const MERGE_WAYS = 4;
/** A random access takes as long as reading so many bytes in order. */
const RANDOM_ACCESS_BYTES = 256;
/** Slots and rows cross the link in blocks of at most this size. */
const BLOCK_BYTES = 64 * 2 ** 20;
const MIN_BLOCK_BYTES = 64 * 2 ** 10;

/** A copy of a table's `Status`, which is filled once the job has ended. */
export class TableStatus {
  readonly #bytes: Uint8Array;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  /** For `continueIf`. */
  counter(name: 'is_full' | 'groups' | 'overflow'): Uint8Array {
    const offset = Status.codec.offsetOf(name);
    return this.#bytes.subarray(offset, offset + u64.size);
  }

  read(name: 'is_full' | 'groups' | 'overflow'): number {
    return ulongAt(viewOf(this.counter(name)), 0);
  }
}

export class CardTable {
  /** The groups that it is made for. */
  readonly room: number;
  readonly #plan: GroupPlan;
  readonly #kernels: Kernels;
  readonly #slots: number;
  readonly #slotBytes: number;
  readonly #buffers: { buffer: number; count: number }[];
  readonly #status: number;
  /** What PLAN_PARAMETERS and TABLE_PARAMETERS take. */
  readonly #args: KernelArgument[];

  /** Makes an empty table. Later calls may give a list of a later stage on the same card. */
  constructor(commands: CommandList, kernels: Kernels, plan: GroupPlan, room: number) {
    this.room = room;
    this.#plan = plan;
    this.#kernels = kernels;
    this.#slots = room * SLOTS_PER_GROUP;
    this.#slotBytes = plan.layout.slotWords * WORD_BYTES;
    const slotsInBuffer = Math.min(slotsInBufferOf(commands.card, this.#slotBytes), this.#slots);
    this.#buffers = cutInto({ start: 0, count: this.#slots }, slotsInBuffer).map(({ count }) => ({
      buffer: this.#clearedScratch(commands, count * this.#slotBytes),
      count,
    }));
    this.#status = commands.zeroedScratch(Status.codec.size);

    const stride = 2 ** Math.max(Math.floor(Math.log2(this.#slots / MIN_SAMPLED_SLOTS)), 0);
    const table = Table.pack({
      slots: this.#slots,
      slots_in_buffer: slotsInBuffer,
      sample_mask: stride - 1,
      most_sampled: Math.ceil((this.#slots / stride) * MAX_LOAD),
    });
    const buffers = Array.from({ length: BUFFERS }, (_, n) => this.#buffers[n]?.buffer ?? null);
    this.#args = [...uploadPlan(commands, plan), ...buffers, table, this.#status];
  }

  /** The most groups that the card's buffers and a kernel's numbers allow. */
  static mostRoom(card: Card, { grouping, layout }: GroupPlan): number {
    const slots = BUFFERS * slotsInBufferOf(card, layout.slotWords * WORD_BYTES);
    const entries = grouping.limit > 0 ? slotsInBufferOf(card, ENTRY_BYTES) : Infinity;
    return Math.min(Math.floor(Math.min(slots, MAX_SLOTS - 1) / SLOTS_PER_GROUP), entries);
  }

  addElements(sweep: Sweep): void {
    sweep.launch('add_elements', ...this.#args);
  }

  /** Adds the slots of another table, of which any may be empty. */
  addSlots(commands: CommandList, blocks: readonly Uint8Array[]): void {
    const most = this.#lengthOfBlock(commands, this.#slotBytes) * this.#slotBytes;
    const longest = blocks.reduce((size, { length }) => Math.max(size, length), 0);
    const staged = commands.scratch(Math.min(longest, most));
    for (const block of blocks) {
      for (const { start, count: size } of cutInto({ start: 0, count: block.length }, most)) {
        const count = size / this.#slotBytes;
        commands.upload(block.subarray(start, start + size), staged);
        this.#launch(commands, 'add_slots', count, RANDOM_ACCESS_BYTES, staged, uint(count));
      }
    }
  }

  /** Gives no slots if the table turns out full. */
  downloadSlots(commands: CommandList): { status: TableStatus; blocks: Uint8Array[] } {
    const status = this.#downloadStatus(commands);
    const length = this.#lengthOfBlock(commands, this.#slotBytes);
    const blocks = this.#buffers.flatMap(({ buffer, count }) =>
      cutInto({ start: 0, count }, length).map((block) =>
        commands.download(buffer, block.count * this.#slotBytes, block.start * this.#slotBytes),
      ),
    );
    return { status, blocks };
  }

  /**
   * `rows` begins with the result, unless the status says that the table was full, had more groups
   * than room, or a value that overflows. About `expected` rows are fetched at the first go.
   */
  downloadRows(commands: CommandList, expected: number): { status: TableStatus; rows: Uint8Array } {
    const { codec, limit } = this.#plan.grouping;
    const most = Math.min(limit, this.room, mostRowsOf(this.#plan.grouping));
    const listed = most > 0 ? commands.scratch(this.room * ENTRY_BYTES) : null;
    const room = uint(most > 0 ? this.room : 0);
    this.#launch(commands, 'list_groups', this.#slots, 2 * this.#slotBytes, listed, room);
    const entries = listed === null ? null : this.#sort(commands, listed, most);
    const status = this.#downloadStatus(commands);
    commands.continueIf(status.counter('overflow'), 0, 0);

    // The memory of the rows that there turn out not to be is never touched.
    const rows = allocateBytes(most * codec.size);
    const longest = Math.min(this.#lengthOfBlock(commands, codec.size), most);
    const staged = commands.scratch(longest * codec.size);
    const shortest = Math.ceil(MIN_BLOCK_BYTES / codec.size);
    for (let start = 0; start < most;) {
      const wanted = start < expected ? expected - start : start - expected;
      const end = Math.min(start + Math.min(Math.max(wanted, shortest), longest), most);
      const target = rows.subarray(start * codec.size, end * codec.size);
      commands.continueIf(status.counter('groups'), start + 1, this.room);
      commands.zero(staged, target.length);
      const args = [entries, uint(start), uint(end), staged];
      this.#launch(commands, 'write_rows', end - start, RANDOM_ACCESS_BYTES, ...args);
      commands.add({ kind: 'download', source: staged, offset: 0, target });
      start = end;
    }
    return { status, rows };
  }

  /** Returns the buffer that begins with the first `limit` entries. */
  #sort(commands: CommandList, entries: number, limit: number): number {
    const { room } = this;
    let [source, target] = [entries, commands.scratch(room * ENTRY_BYTES)];
    for (let width = 1; width < room; width *= MERGE_WAYS) {
      const pass = Pass.pack({ room, limit, width, ways: MERGE_WAYS });
      const count = Math.min(Math.ceil(room / width) * Math.min(width, limit), room);
      this.#launch(commands, 'merge_runs', count, RANDOM_ACCESS_BYTES, pass, source, target);
      [source, target] = [target, source];
    }
    return source;
  }

  /** The rest of the list is skipped if the table is full. */
  #downloadStatus(commands: CommandList): TableStatus {
    const status = new TableStatus(commands.download(this.#status, Status.codec.size));
    commands.continueIf(status.counter('is_full'), 0, 0);
    return status;
  }

  #clearedScratch(commands: CommandList, bytes: number): number {
    const buffer = commands.scratch(bytes);
    const vectors = Math.ceil(bytes / VECTOR_BYTES);
    const items = Math.ceil(vectors / CLEARED_VECTORS);
    const args = [buffer, ulong(vectors)];
    commands.launchItems(this.#kernels, 'clear_slots', items, args, CLEARED_VECTORS * VECTOR_BYTES);
    return buffer;
  }

  #lengthOfBlock({ card }: CommandList, unitBytes: number): number {
    return Math.ceil(Math.min(BLOCK_BYTES, policyOf(card).maxBufferBytes / 2) / unitBytes);
  }

  #launch(
    commands: CommandList,
    kernel: string,
    items: number,
    bytesPerItem: number,
    ...args: KernelArgument[]
  ): void {
    commands.launchItems(this.#kernels, kernel, items, [...this.#args, ...args], bytesPerItem);
  }
}

/** Returns what a kernel's PLAN_PARAMETERS take. */
export function uploadPlan(commands: CommandList, plan: GroupPlan): KernelArgument[] {
  const { contents, lists } = packPlan(plan);
  return [contents, commands.scratchWith(lists)];
}

function slotsInBufferOf(card: Card, slotBytes: number): number {
  return Math.floor((policyOf(card).maxBufferBytes - VECTOR_BYTES) / slotBytes);
}

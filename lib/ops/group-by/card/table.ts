// Plans the work on one card's hash table: the host's side of kernels/table.cl and kernels/rows.cl.
import type { Card } from '../../../cards/card';
import type { Span } from '../../../checks';
import { allocateBytes, viewOf } from '../../../codec/memory';
import { u64 } from '../../../codec/scalars';
import { fetchRange } from '../../../job/exchange/moves';
import type { CommandList, Kernels } from '../../../job/job';
import { uint, ulong, ulongAt } from '../../../job/kernel-types';
import { policyOf } from '../../../job/policy';
import {
  cutInto,
  narrow,
  type Piece,
  piecesOf,
  scratchBeside,
  scratchRange,
  type ShardRange,
  uploadRange,
} from '../../../job/shards';
import type { Sweep } from '../../../job/sweep';
import type { KernelArgument } from '../../../native-job';
import { mostRowsOf } from '../grouping';
import type { GroupPlan } from '../layout';
import { packPlan, Pass, Status, Table } from './structs';

const BUFFERS = 4;
const SLOTS_PER_GROUP = 2;
/** Past this share of taken slots, probes get long. */
const MAX_LOAD = 0.75;
/** A key that finds no slot in local memory with so many goes to the card's table. */
const LOCAL_PROBES = 8;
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

interface TableOptions {
  room: number;
  /** That of the shard which it serves. */
  listing?: number;
  localProbes?: number;
}

export class CardTable {
  /** The groups that it is made for. */
  readonly room: number;
  readonly #plan: GroupPlan;
  readonly #kernels: Kernels;
  readonly #slots: ShardRange;
  readonly #slotBytes: number;
  readonly #status: number;
  /** What PLAN_PARAMETERS and TABLE_PARAMETERS take. */
  readonly #args: KernelArgument[];
  /** For the slots of other tables. */
  #staged: ShardRange | undefined;

  /** Makes an empty table. Later calls may give a list of a later stage on the same card. */
  constructor(
    commands: CommandList,
    kernels: Kernels,
    plan: GroupPlan,
    { room, listing = 0, localProbes = LOCAL_PROBES }: TableOptions,
  ) {
    const { job, card } = commands;
    const length = room * SLOTS_PER_GROUP;
    const elementBytes = plan.layout.slotWords * WORD_BYTES;
    const slabLength = Math.min(slotsInBufferOf(card, elementBytes), length);
    this.room = room;
    this.#plan = plan;
    this.#kernels = kernels;
    this.#slotBytes = elementBytes;
    this.#slots = scratchRange(job, card, { length, elementBytes, slabLength, listing });
    const pieces = piecesOf(this.#slots);
    for (const piece of pieces) this.#clear(commands, piece);
    this.#status = commands.zeroedScratch(Status.codec.size);

    const stride = 2 ** Math.max(Math.floor(Math.log2(length / MIN_SAMPLED_SLOTS)), 0);
    const table = Table.pack({
      slots: length,
      slots_in_buffer: slabLength,
      sample_mask: stride - 1,
      most_sampled: Math.ceil((length / stride) * MAX_LOAD),
      local_probes: localProbes,
    });
    const buffers = Array.from({ length: BUFFERS }, (_, n) => pieces[n]?.slab ?? null);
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

  /** Adds another card's table, which an earlier stage has filled. */
  addTable(commands: CommandList, other: CardTable): void {
    this.#addSlots(commands, other.#slots.count, (block, staged) =>
      fetchRange(commands, narrow(other.#slots, block), staged),
    );
  }

  addHostSlots(commands: CommandList, slots: Uint8Array): void {
    this.#addSlots(commands, slots.length / this.#slotBytes, ({ start }, staged) =>
      uploadRange(commands, slots.subarray(start * this.#slotBytes), staged),
    );
  }

  /** The rest of the list is skipped if the table is full. */
  downloadStatus(commands: CommandList): TableStatus {
    const status = new TableStatus(commands.download(this.#status, Status.codec.size));
    commands.continueIf(status.counter('is_full'), 0, 0);
    return status;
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
    this.#launch(commands, 'list_groups', this.#slots.count, 2 * this.#slotBytes, listed, room);
    const entries = listed === null ? null : this.#sort(commands, listed, most);

    // The memory of the rows that there turn out not to be is never touched.
    const rows = allocateBytes(most * codec.size);
    commands.add({ kind: 'touch', target: rows.subarray(0, expected * codec.size) });
    const status = this.downloadStatus(commands);
    commands.continueIf(status.counter('overflow'), 0, 0);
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

  /** `stage` brings a block of the slots to this card. Any of them may be empty. */
  #addSlots(
    commands: CommandList,
    count: number,
    stage: (block: Span, staged: ShardRange) => void,
  ): void {
    const elementBytes = this.#slotBytes;
    const length = Math.min(this.#lengthOfBlock(commands, elementBytes), this.#slots.count);
    this.#staged ??= scratchBeside(commands.job, this.#slots.shard, length);
    for (const block of cutInto({ start: 0, count }, length)) {
      stage(block, narrow(this.#staged, { start: 0, count: block.count }));
      const args = [this.#staged.shard.slab(0), uint(block.count)];
      this.#launch(commands, 'add_slots', block.count, RANDOM_ACCESS_BYTES, ...args);
    }
  }

  #clear(commands: CommandList, { slab, count }: Piece): void {
    const vectors = Math.ceil((count * this.#slotBytes) / VECTOR_BYTES);
    const items = Math.ceil(vectors / CLEARED_VECTORS);
    const args = [slab, ulong(vectors)];
    commands.launchItems(this.#kernels, 'clear_slots', items, args, CLEARED_VECTORS * VECTOR_BYTES);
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

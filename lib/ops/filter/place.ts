// The host's side of place.cl.
import { allocateBytes, joinBytes, viewOf } from '../../codec/memory';
import { u32, u64 } from '../../codec/scalars';
import type { CommandList } from '../../job/job';
import { kernelStruct, ulong, ulongAt } from '../../job/kernel-types';
import { type Program, ProgramFamily, type Verdict } from '../../job/programs/program';
import { Sample } from '../../job/programs/samples';
import type { ArrayShard } from '../../job/shards';
import { windowSource, windowsOf } from '../../job/windows';
import kernels from './place.cl';

/** Consecutive segments of the source array. */
export const Step = kernelStruct('Step', {
  first_segment: u64,
  number: u32,
  /** The shards that have some of them. */
  sources: u32,
  segments_per_page: u32,
  source_channels: u32,
  target_page_size: u32,
  target_channels: u32,
});

/** One shard's part of a step. */
export const Source = kernelStruct('Source', {
  /** Among the shard's own. */
  first_segment: u64,
  segments: u32,
  /** Where its items begin in the kernel's `tables`, `starts` and `matches`. */
  table: u32,
  first_start: u32,
  first_match: u32,
});

export const placePrograms = new ProgramFamily<{ slabs: number }>({
  name: 'filter between cards',
  source: ({ slabs }) => [windowSource(slabs), Step.declaration, Source.declaration, kernels],
  examples: [{ slabs: 1 }],
  selfTest: (program, newList) => [tryPlacing(newList(), program)],
});

/** For each shard, how many of its channels come before each channel, and then how many it has. */
export function packTables(shards: Pick<ArrayShard, 'channels' | 'channelCount'>[]): Uint8Array {
  const tables = shards.map(({ channels, channelCount }) => {
    const table = new Uint32Array(channelCount + 1);
    for (let channel = 0, own = 0; channel < channelCount; channel++) {
      if (channels[own] === channel) own++;
      table[channel + 1] = own;
    }
    return new Uint8Array(table.buffer);
  });
  return joinBytes(tables);
}

/**
 * Two sources have the segments 3 to 6 in turn, with 2, 1, 0 and 4 matches, and 3 came before those.
 * The target has the second of every two pages of 2 elements.
 */
function tryPlacing(commands: CommandList, program: Program<{ slabs: number }>): Verdict {
  const size = 12;
  const halves = [0, 1].map((channel) => ({ channels: [channel], channelCount: 2 }));
  const sources = [
    { first_segment: 2n, segments: 2, table: 3, first_start: 0, first_match: 0 },
    { first_segment: 1n, segments: 2, table: 6, first_start: 3, first_match: 5 },
  ];
  const step = Step.pack({
    first_segment: 3n,
    number: 0,
    sources: sources.length,
    segments_per_page: 1,
    source_channels: 2,
    target_page_size: 2,
    target_channels: 2,
  });
  const matches = new Sample(7, size, []);
  const target = new Sample(10, size, []);
  const range = target.upload(commands, program.variant.slabs);
  const totals = commands.scratchWith(joinBytes([ulong(3), ulong(0)]));
  const buffers = [
    joinBytes(sources.map(Source.pack)),
    packTables([halves[1], ...halves]),
    joinBytes([0, 1, 5, 0, 2, 2].map(ulong)),
    matches.bytes,
  ].map((bytes) => commands.scratchWith(bytes));
  for (const { args } of windowsOf(range, program.variant.slabs)) {
    commands.launch(program, 'place_matches', 4, [...args, step, ...buffers, totals]);
  }
  const found = target.download(commands, range);
  const total = commands.download(totals, u64.size, u64.size);

  // The new array's elements 3, 6 and 7 are the shard's 1 to 3.
  const expected = allocateBytes(found.length);
  expected.set(target.bytes);
  [5, 1, 2].forEach((match, n) => {
    expected.set(matches.bytes.subarray(match * size, (match + 1) * size), (1 + n) * size);
  });
  return () => Buffer.compare(found, expected) === 0 && ulongAt(viewOf(total), 0) === 10;
}

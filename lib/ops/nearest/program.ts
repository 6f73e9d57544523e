// The host's side of nearest.cl.
import { allocateBytes, bytesOf } from '../../codec/memory';
import { f32 } from '../../codec/scalars';
import { fieldOfKey } from '../../job/fields';
import type { CommandList } from '../../job/job';
import { float, uint } from '../../job/kernel-types';
import { type Program, ProgramFamily, type Verdict } from '../../job/program';
import { randomWords, Sample } from '../../job/samples';
import { downloadRange, pairPieces, scratchRange, type ShardRange } from '../../job/shards';
import kernels from './nearest.cl';
import { METRICS, scorerOf, type Search } from './vectors';
import wideKernels from './wide.cl';

/** Between items of at least this size, no difference, square or product underflows. */
const TINY = 2 ** -35;
/** What underflow takes from a sum of at least this is far below its last bit. */
const LEAST_SAFE_SUM = 2 ** -70;
const LEAST_NORMAL = 2 ** -126;
const ITEMS_IN_SELF_TEST = 8192;

export const scoringPrograms = new ProgramFamily<Search>({
  name: 'nearest',
  macros({ metric, item, dimensions, offset, elementBytes }) {
    const itemBytes = item === 'f16' ? 2 : 4;
    const isAligned = (offset | elementBytes | (dimensions * itemBytes)) % 16 === 0;
    return {
      METRIC: metric.toUpperCase(),
      DIMENSIONS: dimensions,
      ELEMENT_BYTES: elementBytes,
      FIELD_OFFSET: offset,
      ITEM_BYTES: itemBytes,
      STEP_ITEMS: isAligned ? 16 / itemBytes : 1,
      TINY_BITS: `${new Uint32Array(Float32Array.of(TINY).buffer)[0]}U`,
    };
  },
  source: () => [wideKernels, kernels],
  examples: METRICS.map((metric, n) => {
    return {
      metric,
      item: n === 0 ? 'f16' : 'f32',
      dimensions: 8 + n,
      offset: 0,
      elementBytes: 48,
    };
  }),
  selfTest: (program, newList) => [tryScoring(newList(), program)],
});

/** Returns scratch memory that will have an f32 for each element of the range. */
export function scoreOnCard(
  commands: CommandList,
  program: Program<Search>,
  range: ShardRange,
  query: Float32Array,
): ShardRange {
  const shape = { length: range.count, elementBytes: f32.size };
  const scores = scratchRange(commands.job, commands.card, shape);
  const aboutQuery = [
    commands.scratchWith(bytesOf('query', query)),
    ...limitsFor(program.variant, query),
  ];
  for (const [from, to] of pairPieces([range, scores])) {
    const args = [
      from.slab,
      uint(from.start),
      uint(from.count),
      ...aboutQuery,
      to.slab,
      uint(to.start),
    ];
    commands.launchItems(program, 'score_vectors', from.count, args, range.shard.elementBytes);
  }
  return scores;
}

/** The kernel's `is_query_tiny` and `least_safe`. */
function limitsFor({ metric }: Search, query: Float32Array): Uint8Array[] {
  let [least, greatest] = [Infinity, 1];
  for (let n = 0; n < query.length; n++) {
    const size = Math.abs(query[n]);
    if (size > 0) least = Math.min(least, size);
    greatest = Math.max(greatest, size);
  }
  // A card may take a denormal for zero, and in a dot product the other factor magnifies that loss.
  const forDot = least < LEAST_NORMAL ? Infinity : LEAST_SAFE_SUM * greatest;
  return [
    uint(least < TINY && metric !== 'cosine'),
    float(metric === 'dot' ? forDot : LEAST_SAFE_SUM),
  ];
}

/** All items are positive, so that no sum cancels. Of f32, one vector is tiny and one is huge. */
function tryScoring(commands: CommandList, program: Program<Search>): Verdict {
  const { metric, item, dimensions, offset, elementBytes } = program.variant;
  const { codec } = fieldOfKey([item, 0]);
  const sample = new Sample(
    Math.min(Math.ceil(ITEMS_IN_SELF_TEST / dimensions) + 2, 300),
    elementBytes,
    [],
  );
  const words = randomWords((sample.length + 1) * dimensions);
  const scales = item === 'f32' ? [1e-30, 1e25] : [];
  for (let n = 0; n < sample.length * dimensions; n++) {
    const row = Math.floor(n / dimensions);
    const at = row * elementBytes + offset + (n % dimensions) * codec.size;
    codec.encode(sample.view, at, (1 + (words[n] % 64)) * (scales[row] ?? 1));
  }
  const weight = metric === 'cosine' ? 0.25 / Math.sqrt(dimensions) : 1;
  const query = Float32Array.from(words.subarray(-dimensions), (word) => (1 + (word % 4)) * weight);

  const scores = scoreOnCard(commands, program, sample.upload(commands, 1), query);
  const found = allocateBytes(sample.length * f32.size);
  downloadRange(commands, scores, found);
  const scoreAt = scorerOf(program.variant, query);
  const tolerance = (dimensions + 16) * 2 ** -23;
  return () =>
    new Float32Array(found.buffer).every((score, row) => {
      const expected = scoreAt(sample.view, row * elementBytes);
      return Math.abs(score - expected) <= tolerance * expected;
    });
}

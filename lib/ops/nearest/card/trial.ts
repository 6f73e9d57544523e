// Made-up vectors and queries for the self-tests, with their scores.
import type { Codec } from '../../../codec/codec';
import { joinBytes } from '../../../codec/memory';
import { scalarNamed } from '../../../codec/scalars';
import type { CommandList } from '../../../job/job';
import { randomWords, Sample } from '../../../job/programs/samples';
import { windowsOf } from '../../../job/windows';
import { checkQuery, type QueryVector, uploadQueries } from '../queries';
import { NOTE_BYTES } from './shortlists';
import type { Rows, Workspace } from './tiles';
import { readVector, scoreOf, type Search } from '../vectors';

const MAX_ROWS = 300;
const ITEMS = 16384;

export class Trial {
  readonly queries: QueryVector[];
  /** For each query, every row's. */
  readonly scores: number[][];
  readonly #search: Search;
  readonly #sample: Sample;

  /**
   * All items are positive, so that no sum cancels. With `hasExtremes`, one vector of f32 is tiny and
   * one is huge.
   */
  constructor(search: Search, { queries, hasExtremes }: { queries: number; hasExtremes: boolean }) {
    const { item, dimensions, offset, elementBytes } = search;
    const codec = scalarNamed(item) as Codec<number>;
    const length = Math.min(Math.ceil(ITEMS / dimensions) + 2, MAX_ROWS);
    const sample = new Sample(length, elementBytes, []);
    const words = randomWords((sample.length + queries) * dimensions);
    const scales = item === 'f32' && hasExtremes ? [1e-30, 1e25] : [];
    for (let n = 0; n < sample.length * dimensions; n++) {
      const row = Math.floor(n / dimensions);
      const at = row * elementBytes + offset + (n % dimensions) * codec.size;
      codec.encode(sample.view, at, (1 + (words[n] % (8 << (row % 4)))) * (scales[row] ?? 1));
    }
    this.#search = search;
    this.#sample = sample;

    this.queries = Array.from({ length: queries }, (_, n) => {
      const own = words.subarray((sample.length + n) * dimensions).subarray(0, dimensions);
      const items = Float32Array.from(own, (word) => 1.1 + (word % 8) ** 2);
      return checkQuery('query', items, search);
    });
    const vectors = Array.from({ length: sample.length }, (_, row) => {
      const vector = new Float32Array(dimensions);
      readVector(search, sample.view, row * elementBytes, vector);
      return vector;
    });
    this.scores = this.queries.map(({ items }) => vectors.map((it) => scoreOf(search, it, items)));
  }

  /** `lists` are the queries' packed shortlists. Each gets room for all rows. */
  upload(
    commands: CommandList,
    slabs: number,
    lists: Uint8Array[],
  ): { workspace: Workspace; rows: Rows } {
    const range = this.#sample.upload(commands, slabs);
    const [window] = windowsOf(range, slabs);
    const shortlists = {
      lists: commands.scratchWith(joinBytes(lists)),
      notes: commands.scratch(lists.length * range.count * NOTE_BYTES),
      room: range.count,
    };
    const queries = uploadQueries(commands, this.#search, this.queries);
    return {
      workspace: { commands, queries, shortlists },
      rows: { window, source: 'everyRow', listed: null, most: range.count },
    };
  }
}

// Batches of every size on a full cache, beside a raw gather and a raw scatter.
import type { Records, VirtualMultiArray } from 'virtual-multi-array';
import { Features } from '../../data/features';
import { expectBytes, Pattern } from '../../data/pattern';
import { onePerPage, randomIndices } from '../../data/random';
import type { Bench } from '../../harness/bench';
import type { Row, Suite } from '../../harness/suite';
import { medianOfAsync, secondsOfAsync, warmUpCall } from '../../harness/timing';
import { formatNumber } from '../../internals';

const SIZES = [16, 256, 4096, 65_536, 262_144, 2 ** 20];
const SAMPLES = 7;
/** Short calls are timed in runs of so many rows, as the ceiling's are. */
const ROWS_IN_RUN = 16_384;
const MAX_CALLS_IN_RUN = 64;

/** The writes come last, since they change what the reads expect. */
const CASES = ['get', 'get-async', 'get-dirty', 'set', 'set-dirty'] as const;
type Case = (typeof CASES)[number];

class Experiment {
  readonly #array: VirtualMultiArray<Features>;
  readonly #pattern: Pattern<Features>;
  /** What dirty elements hold, and what the checked writes write. */
  readonly #other: Pattern<Features>;
  readonly #pinned: Records<Features>;
  readonly #indices: Uint32Array;
  /** One element of each page that is kept in the cache. */
  readonly #cached: Uint32Array;
  readonly #dirty = new Set<number>();
  #next = 0;

  constructor(bench: Bench, mostRows: number) {
    const { array, pattern } = bench.filled(Features, bench.ceiling.sizes.tableBytes);
    const frames = array.stats().cacheBytes / (array.pageSize * Features.size);
    this.#array = array;
    this.#pattern = pattern;
    this.#other = Pattern.random(Features, array.length);
    this.#pinned = bench.own(array.allocate(mostRows));
    this.#indices = randomIndices(4 * mostRows, array.length);
    this.#cached = onePerPage(array.length, array.pageSize).slice(0, frames);
  }

  async micros(which: Case, rows: number): Promise<number> {
    const array = this.#array;
    const records = this.#pinned.subarray(0, rows);
    const calls = Math.min(Math.ceil(ROWS_IN_RUN / rows), MAX_CALLS_IN_RUN);
    const writes = which.startsWith('set');
    const run = async (): Promise<void> => {
      for (let call = 0; call < calls; call++) {
        const indices = this.#nextIndices(rows);
        if (writes) array.setMany(indices, records);
        else if (which === 'get-async') await array.getManyAsync(indices, records);
        else array.getMany(indices, records);
      }
    };

    this.#fillCache(which.endsWith('dirty'));
    await warmUpCall(run);
    const seconds = await medianOfAsync(SAMPLES, () => {
      // A write drops pages from the cache. So sparse a read leaves it as it is.
      if (writes) this.#fillCache(which.endsWith('dirty'));
      return secondsOfAsync(run);
    });
    this.#fillCache(which.endsWith('dirty'));
    await this.#check(which, records);
    return (seconds * 1e6) / calls;
  }

  #nextIndices(rows: number): Uint32Array {
    this.#next = (this.#next + rows) % (this.#indices.length - rows);
    return this.#indices.subarray(this.#next, this.#next + rows);
  }

  #fillCache(dirties: boolean): void {
    for (const index of this.#cached) this.#array.get(index);
    if (!dirties) return this.#array.flush();
    for (const index of this.#cached.subarray(-this.#cached.length / 4)) {
      this.#array.set(index, this.#other.get(index));
      this.#dirty.add(index);
    }
  }

  /** One more call, of which some indices are sure to meet the cache. */
  async #check(which: Case, records: Records<Features>): Promise<void> {
    const array = this.#array;
    const indices = this.#nextIndices(records.length).slice();
    indices.set(this.#cached.subarray(-4));
    if (which.startsWith('set')) {
      const source = this.#pattern.gather(indices.map((index) => array.length - 1 - index));
      records.bytes.set(source.bytes);
      array.setMany(indices, records);
      return expectBytes(array.getMany(indices).bytes, source.bytes);
    }
    const expected = this.#pattern.gather(indices);
    indices.forEach(
      (index, at) => this.#dirty.has(index) && expected.set(at, this.#other.get(index)),
    );
    await array[which === 'get-async' ? 'getManyAsync' : 'getMany'](indices, records);
    expectBytes(records.bytes, expected.bytes);
  }
}

const rowsFor = (bench: Bench, size: number): number => Math.min(size, bench.count(2 ** 18) * 4);

async function measureAll(bench: Bench): Promise<Map<string, number>> {
  const experiment = new Experiment(bench, rowsFor(bench, Math.max(...SIZES)));
  const micros = new Map<string, number>();
  for (const which of CASES) {
    for (const size of SIZES) {
      bench.progress(micros.size / (CASES.length * SIZES.length));
      micros.set(`${which}-${size}`, await experiment.micros(which, rowsFor(bench, size)));
    }
  }
  return micros;
}

function rowOf(which: Case, size: number): Row {
  const call = { get: 'getMany', set: 'setMany' }[which.slice(0, 3)];
  const isDirty = which.endsWith('dirty');
  return {
    id: `batch-${which}-${size}`,
    title: `${call} of ${formatNumber(size)}${isDirty ? ', cache a quarter dirty' : ''}`,
    unit: 'µs',
    target: { atMost: isDirty ? 3 : 2, relative: true },
    async measure(bench) {
      const value = (await bench.once(measureAll)).get(`${which}-${size}`) ?? NaN;
      const sizes = SIZES.map((it) => rowsFor(bench, it));
      const direction = call === 'getMany' ? 'gather' : 'scatter';
      return { value, reference: bench.ceiling.batch(direction, rowsFor(bench, size), sizes) };
    },
  };
}

function asyncRowOf(size: number): Row {
  return {
    id: `batch-get-async-${size}`,
    title: `getManyAsync of ${formatNumber(size)}`,
    unit: 'µs',
    async measure(bench) {
      const micros = await bench.once(measureAll);
      const reference = { name: 'getMany', value: micros.get(`get-${size}`) ?? NaN };
      return { value: micros.get(`get-async-${size}`) ?? NaN, reference };
    },
  };
}

export const batchSizes: Suite = {
  id: 'batch-sizes',
  title: 'Random 64 B rows, pinned, cache full',
  rows: CASES.flatMap((which) =>
    SIZES.map((size) => (which === 'get-async' ? asyncRowOf(size) : rowOf(which, size))),
  ),
};

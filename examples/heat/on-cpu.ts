// The same steps on the CPU, through a cache that is too small for three whole rows.
import { type Card, f32, VirtualMultiArray } from 'virtual-multi-array';
import { topEdge } from './plate';

const PAGES_PER_ROW = 128;
const PAGES_PER_TILE = 32;
const CACHED_PAGES = 256;

export interface CpuRun {
  field: Float32Array;
  misses: number;
  bytesFetched: number;
}

/**
 * In row order every page is fetched three times: as the row below, as the row itself and as the row
 * above. A tile is so narrow that its three rows stay in the cache, so less crosses the link. But it
 * has more misses: each of its rows begins a new run, where readahead has to start again.
 */
export function stepOnCpu(
  size: number,
  steps: number,
  order: 'rows' | 'tiles',
  card: Card,
): CpuRun {
  const pageSize = Math.ceil(size / PAGES_PER_ROW);
  const width = order === 'rows' ? size : PAGES_PER_TILE * pageSize;
  const options = { cards: [card], pageSize, activePages: CACHED_PAGES };
  using even = new VirtualMultiArray(f32, size * size, options);
  using odd = new VirtualMultiArray(f32, size * size, options);
  for (const field of [even, odd]) field.write(0, topEdge(size));

  let [now, next] = [even, odd];
  for (let step = 0; step < steps; step++) {
    for (let left = 0; left < size; left += width) {
      const [first, end] = [Math.max(left, 1), Math.min(left + width, size - 1)];
      for (let row = 1; row < size - 1 && first < end; row++) {
        relax(now, next, row * size + first, end - first, size);
      }
    }
    [now, next] = [next, now];
  }

  const [a, b] = [even.stats(), odd.stats()];
  const field = now.read(0, now.length).as(Float32Array);
  return { field, misses: a.misses + b.misses, bytesFetched: a.bytesFromCards + b.bytesFromCards };
}

function relax(
  u: VirtualMultiArray<number>,
  next: VirtualMultiArray<number>,
  start: number,
  count: number,
  size: number,
): void {
  const { fround } = Math;
  next.mappedReadWrite(
    start,
    count,
    (view) => {
      for (let i = start; i < start + count; i++) {
        const across = fround(u.get(i - 1) + u.get(i + 1));
        const down = fround(u.get(i - size) + u.get(i + size));
        view.set(i - start, 0.25 * fround(across + down));
      }
    },
    { mode: 'overwrite' },
  );
}

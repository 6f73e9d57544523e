// What the page size does to single calls on 8 B elements.
import { f64 } from 'virtual-multi-array';
import { type Row, Skip, type Suite } from '../../harness/suite';
import { formatBytes, KiB, MiB } from '../../internals';
import { randomGet, randomSet, sequentialGet, sequentialSet, type Walk } from './walks';

const PAGE_BYTES = [64, 256, 2 * KiB, 16 * KiB, 128 * KiB, MiB];

const WALKS: Record<string, Walk> = {
  'random get': randomGet,
  'random set': randomSet,
  'sequential get': sequentialGet,
  'sequential set': sequentialSet,
};

function row(series: string, pageBytes: number): Row {
  return {
    id: `page-${series.replace(' ', '-')}-${pageBytes}`,
    title: `Pages of ${formatBytes(pageBytes)}, ${series}`,
    unit: 'ns',
    point: { series, x: pageBytes, bytes: f64.size },
    measure(bench) {
      if (pageBytes > (bench.arrayOptions.cacheBytes ?? Infinity) / 4) {
        throw new Skip('the page is too large for the cache of --quick');
      }
      return { value: WALKS[series](bench, { pageSize: pageBytes / f64.size }) };
    },
  };
}

export const pageSizes: Suite = {
  id: 'page-sizes',
  title: 'By page size',
  extra: 'report',
  rows: Object.keys(WALKS).flatMap((series) => PAGE_BYTES.map((bytes) => row(series, bytes))),
};

// Sequential or random, one element at a time or in bulk, on 8 B elements.
import { f64 } from 'virtual-multi-array';
import type { Row, Suite } from '../../harness/suite';
import * as walks from './walks';

const PATTERNS: Record<string, Record<'reading' | 'writing', walks.Walk>> = {
  'random, scalar': { reading: walks.randomGet, writing: walks.randomSet },
  'random, bulk': { reading: walks.batchGet, writing: walks.batchSet },
  'sequential, scalar': { reading: walks.sequentialGet, writing: walks.sequentialSet },
  'sequential, bulk': { reading: walks.bulkRead, writing: walks.bulkWrite },
};

function row(pattern: string, series: 'reading' | 'writing'): Row {
  return {
    id: `pattern-${pattern.replace(', ', '-')}-${series}`,
    title: `8 B elements: ${pattern}, ${series}`,
    unit: 'ns',
    point: { series, x: pattern, bytes: f64.size },
    measure: (bench) => ({ value: PATTERNS[pattern][series](bench) }),
  };
}

export const patterns: Suite = {
  id: 'patterns',
  title: 'By access pattern',
  extra: 'report',
  rows: Object.keys(PATTERNS).flatMap((name) => [row(name, 'reading'), row(name, 'writing')]),
};

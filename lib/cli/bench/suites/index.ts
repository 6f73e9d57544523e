import type { Suite } from '../harness';
import { alternatives } from './alternatives';
import { asyncCalls } from './async';
import { batches } from './batches';
import { bulk } from './bulk';
import { cached } from './cached';
import { capacity } from './capacity';
import { filterLengths, scanLengths } from './crossover';
import { elementSizes } from './element-sizes';
import { files } from './files';
import { kernels } from './kernels';
import { misses } from './misses';
import { pageSizes } from './page-sizes';
import { patterns } from './patterns';
import { queries } from './queries';
import { sequential } from './sequential';
import { shared } from './shared';
import { threads } from './threads';
import { tuning } from './tuning';

/** In the order in which they run. */
export const SUITES: readonly Suite[] = [
  cached,
  sequential,
  misses,
  batches,
  bulk,
  capacity,
  asyncCalls,
  shared,
  queries,
  kernels,
  alternatives,
  patterns,
  elementSizes,
  pageSizes,
  threads,
  scanLengths,
  filterLengths,
  tuning,
  files,
];

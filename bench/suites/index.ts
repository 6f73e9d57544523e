import type { Suite } from '../harness/suite';
import { alternatives } from './elements/alternatives';
import { asyncCalls } from './transfers/async';
import { batches } from './transfers/batches';
import { bulk } from './transfers/bulk';
import { cached } from './elements/cached';
import { capacity } from './transfers/capacity';
import { filterLengths, scanLengths } from './compute/crossover';
import { elementSizes } from './sweeps/element-sizes';
import { files } from './transfers/files';
import { kernels } from './compute/kernels';
import { misses } from './elements/misses';
import { pageSizes } from './sweeps/page-sizes';
import { patterns } from './sweeps/patterns';
import { queries } from './compute/queries';
import { sequential } from './elements/sequential';
import { shared } from './threads/shared';
import { threads } from './threads/threads';
import { tuning } from './sweeps/tuning';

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

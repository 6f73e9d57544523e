import type { Suite } from '../harness/suite';
import { cliffs, largeCliffs } from './cliffs/cliffs';
import { filterLengths, scanLengths } from './compute/crossover';
import { exchanges } from './compute/exchanges';
import { kernels } from './compute/kernels';
import { queries } from './compute/queries';
import { ranks } from './compute/ranks';
import { search } from './compute/search';
import { selections } from './compute/selections';
import { sorting } from './compute/sorting';
import { alternatives } from './elements/alternatives';
import { cached } from './elements/cached';
import { misses } from './elements/misses';
import { sequential } from './elements/sequential';
import { dbBenchmark } from './groups/db-benchmark';
import { groups } from './groups/groups';
import { batchSizes } from './service/batch-sizes';
import { beside } from './service/beside';
import { clients } from './service/clients';
import { loneCalls } from './service/lone-calls';
import { twoCards } from './service/two-cards';
import { elementSizes } from './sweeps/element-sizes';
import { pageSizes } from './sweeps/page-sizes';
import { patterns } from './sweeps/patterns';
import { tuning } from './sweeps/tuning';
import { tableBeside } from './table/beside';
import { tableLife } from './table/life';
import { tableLookups } from './table/lookups';
import { shared } from './threads/shared';
import { threads } from './threads/threads';
import { asyncCalls } from './transfers/async';
import { batches } from './transfers/batches';
import { bulk } from './transfers/bulk';
import { capacity } from './transfers/capacity';
import { files } from './transfers/files';
import { growth } from './transfers/growth';

/** In the order in which they run. */
export const SUITES: readonly Suite[] = [
  cached,
  sequential,
  misses,
  batches,
  bulk,
  growth,
  capacity,
  asyncCalls,
  batchSizes,
  clients,
  loneCalls,
  beside,
  shared,
  tableLookups,
  tableBeside,
  tableLife,
  twoCards,
  queries,
  ranks,
  groups,
  dbBenchmark,
  search,
  selections,
  sorting,
  exchanges,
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
  cliffs,
  largeCliffs,
];

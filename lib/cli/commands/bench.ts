// The options of `vma bench`. The benchmark itself is in the top-level folder bench/.
import { createRequire } from 'node:module';
import { CARD_OPTION } from '../cards';
import { defineCommand } from '../command';
import type { Output } from '../output';

export interface BenchOptions {
  only?: string;
  list?: boolean;
  card?: string;
  quick?: boolean;
  check?: boolean;
  report?: string;
  from?: string;
}

/** What bench/main.ts exports. */
interface Benchmark {
  runBenchmark(options: BenchOptions, output: Output): Promise<boolean>;
}

/** It is compiled after the library, into dist/bench, so it can't be imported by name here. */
function loadBenchmark(): Benchmark {
  return createRequire(__filename)('../../bench/main') as Benchmark;
}

export const bench = defineCommand({
  name: 'bench',
  summary: "Measure one card's speed beside the driver's ceiling and the alternatives",
  options: {
    only: { value: 'A,B', help: 'Run only these suites or rows' },
    list: { help: 'List the suites and rows, and run nothing' },
    card: CARD_OPTION,
    quick: { help: 'Use tiny sizes: shows that the rows work, not how fast' },
    check: { help: 'Exit with 1 if a row does worse than expected of an NVIDIA H100' },
    report: { value: 'DIR', help: 'Also run the sweeps, and write results.json and index.html' },
    from: { value: 'FILE', help: "With --report: draw an earlier run's JSON, and run nothing" },
  },
  run: ({ values, output }) => loadBenchmark().runBenchmark(values, output),
});

// A table over its life: as it grows, as its keys come and go, and when it fills the card.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { KeyedRows } from '../../data/keyed-rows';
import type { Bench } from '../../harness/bench';
import type { Measurement, Suite } from '../../harness/suite';
import { formatBytes, formatNumber, MiB } from '../../internals';
import { FilledTable, MILLION, rowsFitting } from './filled-table';
import type { HugeRequest, HugeResult } from './huge-table';

const ROUNDS = 20;

async function afterChurn(bench: Bench): Promise<Measurement> {
  const rows = rowsFitting(bench, 2 ** 24);
  using filled = FilledTable.of(bench, new KeyedRows(), rows);
  const rates = async (): Promise<{ calls: number; kernels: string }> => {
    const kernels = [await filled.kernelRate(), await filled.kernelRate(false)];
    const calls = filled.batch / (await filled.timeLookups(filled.batch));
    return { calls, kernels: kernels.map((rate) => (rate ? formatNumber(rate) : '-')).join(' / ') };
  };
  const fresh = await rates();
  for (let round = 0; round < bench.count(ROUNDS); round++) {
    bench.progress(round / ROUNDS);
    filled.removeOldest(rows >> 1);
    filled.add(rows >> 1);
  }
  const worn = await rates();
  filled.verifyAll();
  const kernels = `kernels alone, found / missing: ${worn.kernels} G/s, and fresh ${fresh.kernels}`;
  return {
    value: worn.calls,
    reference: { name: 'fresh', value: fresh.calls },
    detail: `${formatNumber(rows)} rows; ${kernels}`,
  };
}

interface Growth {
  rows: number;
  seconds: number;
  secondsWithCapacity: number;
  /** The longest call, and the rows after it. */
  longest: { millis: number; rows: number };
}

function grow(bench: Bench): Growth {
  const rows = rowsFitting(bench, 5e8, 1.5);
  const batch = Math.min(MILLION, Math.ceil(rows / 16));
  const [planned, grown] = [rows, 0].map((capacity) => {
    using filled = new FilledTable(new KeyedRows(), batch, { cards: [bench.card], capacity });
    const seconds = filled.add(rows, (done) => bench.progress(done));
    filled.verify(filled.draw(batch).subarray(0, batch));
    return seconds;
  });
  const totalOf = (seconds: number[]): number => seconds.reduce((sum, it) => sum + it);
  const longest = Math.max(...grown);
  return {
    rows,
    seconds: totalOf(grown),
    secondsWithCapacity: totalOf(planned),
    longest: { millis: longest * 1e3, rows: Math.min((grown.indexOf(longest) + 1) * batch, rows) },
  };
}

async function fillCard(bench: Bench): Promise<HugeResult> {
  const request: HugeRequest = { cardId: bench.card.id, rows: rowsFitting(bench, 1e9, 1) };
  const child = fork(join(__dirname, 'huge-table.js'), [JSON.stringify(request)], {
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });
  let result: HugeResult | undefined;
  let errors = '';
  child.stderr?.on('data', (text) => (errors += text));
  child.on('message', (message: HugeResult) => (result = message));
  const [code, signal] = await once(child, 'close');
  if (code === 0 && result) return result;
  throw new Error(`The child process ended with ${signal ?? code}: ${errors.trim()}`);
}

export const tableLife: Suite = {
  id: 'table-life',
  title: 'A table that grows, changes its keys, and fills the card',
  rows: [
    {
      id: 'table-churn',
      title: `getMany after ${ROUNDS} rounds of replacing half the keys`,
      unit: 'M/s',
      target: { atLeast: 0.8, relative: true },
      measure: afterChurn,
    },
    {
      id: 'table-growth',
      title: 'Growing from empty, by setMany',
      unit: 's',
      target: { atMost: 2, relative: true },
      measure(bench) {
        const { rows, seconds, secondsWithCapacity } = bench.once(grow);
        const reference = { name: 'with capacity', value: secondsWithCapacity };
        return { value: seconds, reference, detail: `${formatNumber(rows)} rows` };
      },
    },
    {
      id: 'table-growth-pause',
      title: 'Its longest call, for each million rows by then',
      unit: 'ms',
      target: { atMost: 1 },
      measure(bench) {
        const { millis, rows } = bench.once(grow).longest;
        const detail = `${formatNumber(millis)} ms at ${formatNumber(rows)} rows`;
        return { value: (millis * 1e6) / rows, detail };
      },
    },
    {
      id: 'table-huge-overhead',
      title: 'A huge table: VRAM for a row, beyond its 64 B',
      unit: 'B',
      target: { atMost: 12 },
      async measure(bench) {
        const { rows, takenBytes } = await bench.once(fillCard);
        const detail = `${formatNumber(rows)} rows in ${formatBytes(takenBytes)}, all read and compared`;
        return { value: takenBytes / rows - 64, detail };
      },
    },
    {
      id: 'table-huge-rss',
      title: 'Its peak RSS',
      unit: 'MiB',
      target: { atMost: 600 },
      async measure(bench) {
        const detail =
          bench.card.kind === 'gpu' ? undefined : "this card's memory is RAM, and counts";
        return { value: (await bench.once(fillCard)).peakRssBytes / MiB, detail };
      },
    },
  ],
};

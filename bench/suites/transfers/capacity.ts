// An array that fills the card: how long it takes to make, and how little RAM it needs.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import type { Bench } from '../../harness/bench';
import type { Suite } from '../../harness/suite';
import { formatBytes, formatNumber, GiB, MiB } from '../../internals';
import type { ProbeMessage, ProbeRequest, ProbeResult } from './capacity-probe';

async function probe(bench: Bench, bytes: number): Promise<ProbeResult> {
  const { card, arrayOptions } = bench;
  const request: ProbeRequest = { cardId: card.id, bytes, cacheBytes: arrayOptions.cacheBytes };
  const child = fork(join(__dirname, 'capacity-probe.js'), [JSON.stringify(request)], {
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });

  let result: ProbeResult | undefined;
  let errors = '';
  child.stderr?.on('data', (text) => (errors += text));
  child.on('message', (message: ProbeMessage) => {
    if ('result' in message) result = message.result;
    else bench.progress(message.fraction);
  });
  const [code, signal] = await once(child, 'close');
  if (code === 0 && result) return result;
  throw new Error(`The child process ended with ${signal ?? code}: ${errors.trim()}`);
}

const full = (bench: Bench): Promise<ProbeResult> => probe(bench, bench.fit(64 * GiB));
const tenth = (bench: Bench): Promise<ProbeResult> => probe(bench, bench.fit(64 * GiB) / 10);

export const capacity: Suite = {
  id: 'capacity',
  title: 'A huge array of 44 B structs',
  rows: [
    {
      id: 'huge-create',
      title: 'Made in a fresh process',
      unit: 's',
      target: { atMost: 2 },
      async measure(bench) {
        const { bytes, createSeconds, writeSeconds, verifySeconds } = await bench.once(full);
        const written = `every element written in ${formatNumber(writeSeconds)} s`;
        const verified = `read and compared in ${formatNumber(verifySeconds)} s`;
        return { value: createSeconds, detail: `${formatBytes(bytes)}; ${written}, ${verified}` };
      },
    },
    {
      id: 'huge-rss',
      title: 'Peak RSS',
      unit: 'MiB',
      target: { atMost: 600 },
      async measure(bench) {
        const { peakRssBytes } = await bench.once(full);
        const detail =
          bench.card.kind === 'gpu' ? undefined : "this card's memory is RAM, and counts";
        return { value: peakRssBytes / MiB, detail };
      },
    },
    {
      id: 'huge-rss-growth',
      title: 'Peak RSS beside that of a tenth of the size',
      unit: 'MiB',
      target: { atMost: 1.1, relative: true },
      async measure(bench) {
        const large = await bench.once(full);
        const small = await tenth(bench);
        return {
          value: large.peakRssBytes / MiB,
          reference: { name: `at ${formatBytes(small.bytes)}`, value: small.peakRssBytes / MiB },
        };
      },
    },
  ],
};

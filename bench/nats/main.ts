// A remote table beside bare NATS with the same payloads, all on this machine. It needs nats-server.
//   npm run bench:nats -- [--rows N] [--shards 1,2,4] [--millis N]
import { parseArgs } from 'node:util';
import { connect } from '@nats-io/transport-node';
import { median } from '../harness/timing';
import { describeSystem, formatNumber, table } from '../internals';
import { startHolders, startServer } from './processes';
import { BATCH, MIN_ROWS, type Workload, workloads } from './workloads';

const SAMPLES = 3;

/** Rows a second, while `callers` each make one call after another. */
async function rateOf(
  { callers, rowsPerCall }: Workload,
  call: Workload['ours'],
  millis: number,
): Promise<number> {
  let calls = 0;
  let isOver = false;
  const start = performance.now();
  setTimeout(() => (isOver = true), millis);
  async function keepCalling(_: unknown, caller: number): Promise<void> {
    while (!isOver) await call(calls++, caller);
  }
  await Promise.all(Array.from({ length: callers }, keepCalling));
  return (calls * rowsPerCall * 1e3) / (performance.now() - start);
}

/** The sides take turns, and the first sample of each warms it up. */
async function measure(workload: Workload, millis: number): Promise<string[]> {
  const sides = [workload.ours, workload.bare, workload.relayed].filter((it) => it !== undefined);
  const rates = sides.map((): number[] => []);
  for (let sample = 0; sample <= SAMPLES; sample++) {
    for (const [n, call] of sides.entries()) rates[n].push(await rateOf(workload, call, millis));
    await workload.verify();
  }
  const [ours, bare, ...relayed] = rates.map((it) => median(it.slice(1)));
  const beside = (peer: number): string[] => [
    formatNumber(peer / 1e6),
    `${formatNumber(ours / peer)}x`,
  ];
  const verdict = `${ours / bare >= workload.target ? 'meets' : 'misses'} ${workload.target}x`;
  return [
    workload.title,
    formatNumber(ours / 1e6),
    ...beside(bare),
    verdict,
    ...relayed.flatMap(beside),
  ];
}

async function main(): Promise<void> {
  const { values } = parseArgs({
    options: {
      rows: { type: 'string', default: '1000000' },
      shards: { type: 'string', default: '1,2,4' },
      millis: { type: 'string', default: '150' },
    },
  });
  const rows = Math.max(Number(values.rows), MIN_ROWS);
  console.log(`${describeSystem().cpu}; ${formatNumber(rows)} rows of 64 B`);

  for (const shards of values.shards.split(',').map(Number)) {
    // A server for each round, since its streams grow by gigabytes.
    await using server = await startServer();
    // Stack traces for every request would slow the bare side most.
    await using connection = await connect({ servers: server.url, noAsyncTraces: true });
    const capacity = Math.ceil((1.1 * rows) / shards) + 16 * BATCH;
    await using holders = await startHolders({ url: server.url, shards, capacity });
    const lines = [['', 'M rows/s', 'Bare NATS', '', '', 'And read by another process']];
    for await (const workload of workloads(connection, shards, rows)) {
      lines.push(await measure(workload, Number(values.millis)));
    }
    const title = `Shards: ${shards}, on ${holders.card}, with nats-server ${connection.info?.version}`;
    console.log(`\n${title}\n${table(lines, '  ')}`);
  }
}

void main();

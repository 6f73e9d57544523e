// A feature store whose rows outlive its processes. This one holds them, and its workers serve HTTP.
//   npm run example:cluster -- --nats URL [--port N] [--workers N] [--snapshots DIR]
import cluster, { type Address, type Worker } from 'node:cluster';
import { once } from 'node:events';
import { join } from 'node:path';
import { connect } from '@nats-io/transport-node';
import { connectTable, serveTable } from 'virtual-multi-array/nats';
import { figure, findHardware, readOptions, run } from '../common/options';
import { shape } from './shape';

function startWorker(): Promise<{ worker: Worker; port: number }> {
  const worker = cluster.fork();
  return new Promise((resolve, reject) => {
    worker.once('listening', ({ port }: Address) => resolve({ worker, port }));
    worker.once('exit', () => reject(new Error('A worker has failed to start')));
  });
}

/** It finishes the requests under way. */
async function stopWorker(worker: Worker): Promise<void> {
  if (!worker.isDead()) await once(worker.disconnect(), 'exit');
}

run(async () => {
  const options = readOptions({ nats: '', port: 8080, workers: 2, capacity: 1e6, snapshots: '' });
  if (options.nats === '') throw new Error('Start `nats-server -js`, and give its URL with --nats');
  const { cards } = findHardware();
  await using connection = await connect({ servers: options.nats, maxReconnectAttempts: -1 });
  const { capacity, snapshots } = options;
  await using holder = await serveTable(connection, {
    ...shape,
    cards,
    capacity,
    snapshots: snapshots || undefined,
  });

  const stopping = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  cluster.setupPrimary({
    exec: join(__dirname, 'worker.js'),
    args: [options.nats, String(options.port)],
  });
  const started = await Promise.all(
    Array.from({ length: Math.max(options.workers, 1) }, startWorker),
  );
  const workers = started.map(({ worker }) => worker);

  // New code comes in one worker at a time, and no row moves.
  async function redeploy(): Promise<void> {
    for (const [n, old] of workers.entries()) {
      workers[n] = (await startWorker()).worker;
      await stopWorker(old);
    }
    console.log('Replaced the workers');
  }
  let deploying = Promise.resolve();
  process.on('SIGHUP', () => (deploying = deploying.then(redeploy).catch(console.error)));

  const users = await connectTable(connection, shape);
  console.log(
    `Serving ${figure(await users.count())} users at http://127.0.0.1:${started[0].port}`,
  );
  await stopping;
  await deploying;
  await Promise.all(workers.map(stopWorker));
  if (snapshots) await holder.snapshot(); // The next start then has no log to replay.
  console.log('Stopped');
});

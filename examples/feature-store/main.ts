// A feature store: npm run example:feature-store -- [--users N] [--port N] [--threads N]
//   [--snapshots FOLDER] [--session-seconds N]
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { VirtualTable } from 'virtual-multi-array';
import { figure, findHardware, readOptions, run } from '../common/options';
import { Counters } from './counters';
import { madeUp, Session, type Tables, User } from './features';
import { routes } from './routes';
import { loadTables, saveTables } from './snapshots';

const USERS_IN_BATCH = 10_000;
const EXPIRY_MILLIS = 1000;
const SNAPSHOT_MILLIS = 60_000;

function makeUpUsers({ users }: Tables, count: number): void {
  for (let first = 0; first < count; first += USERS_IN_BATCH) {
    const length = Math.min(USERS_IN_BATCH, count - first);
    users.setMany(Array.from({ length }, (_, n) => madeUp(first + n)));
  }
}

/** A failure is logged, and the next run tries again. */
function every(millis: number, chore: () => Promise<unknown>): NodeJS.Timeout {
  return setInterval(() => chore().catch(console.error), millis);
}

/** Until a signal comes, and then until the requests under way have finished. */
async function serve(listener: RequestListener, port: number, what: string): Promise<void> {
  const stopping = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  const server = createServer(listener).listen(port, '127.0.0.1');
  await once(server, 'listening');
  console.log(`Serving ${what} at http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  await stopping;
  server.keepAliveTimeout = 1;
  await once(server.close(), 'close');
}

run(async () => {
  const { cards, isGpu } = findHardware();
  const { snapshots, ...options } = readOptions({
    users: isGpu ? 1e6 : 1e5,
    port: 8080,
    threads: 2,
    snapshots: '',
    'session-seconds': 1800,
  });

  await using users = new VirtualTable(User, { key: 'id', cards, shared: true });
  await using sessions = new VirtualTable(Session, { key: 'token', cards });
  const tables = { users, sessions };
  if (!snapshots || !(await loadTables(snapshots, tables))) makeUpUsers(tables, options.users);
  const save = async (): Promise<void> => (snapshots ? saveTables(snapshots, tables) : undefined);

  const counters = new Counters(users.share(), Math.max(options.threads, 1));
  const timers = [
    every(EXPIRY_MILLIS, () => sessions.deleteWhere({ expires: { lt: Date.now() } })),
    every(SNAPSHOT_MILLIS, save),
  ];
  try {
    const listener = routes(tables, counters, 1000 * options['session-seconds']);
    await serve(listener, options.port, `${figure(users.size)} users`);
  } finally {
    timers.forEach(clearInterval);
    await counters.close();
  }
  await save();
  console.log(`Stopped after counting ${await users.sum({ field: 'views' })} views`);
});

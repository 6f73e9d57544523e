// A feature store: npm run example:feature-store -- [--users N] [--port N] [--threads N]
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { VirtualMultiArray } from 'virtual-multi-array';
import { figure, findHardware, readOptions, run } from '../common/options';
import { Counters } from './counters';
import { Features, madeUp } from './features';
import { routes } from './routes';

run(async () => {
  const { cards, isGpu, roomBytes } = findHardware();
  const fitting = Math.floor(Math.min(roomBytes / Features.size, isGpu ? 1e7 : 1e6));
  const options = readOptions({ users: fitting, port: 8080, threads: 2 });

  await using users = new VirtualMultiArray(Features, options.users, { cards, shared: true });
  const taste = madeUp(0).taste;
  for await (const { start, records } of users.chunks({ mode: 'overwrite' })) {
    for (let i = 0; i < records.length; i++) records.set(i, madeUp(start + i, taste));
  }

  const counters = new Counters(users.share(), Math.max(options.threads, 1));
  try {
    const stopping = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
    const server = createServer(routes(users, counters)).listen(options.port, '127.0.0.1');
    await once(server, 'listening');
    const { port } = server.address() as AddressInfo;
    console.log(`Serving ${figure(users.length)} users at http://127.0.0.1:${port}`);

    // The requests under way finish, then the workers end, and last the array is closed.
    await stopping;
    server.keepAliveTimeout = 1;
    await once(server.close(), 'close');
  } finally {
    await counters.close();
  }
  console.log(`Stopped after counting ${await users.sum({ field: 'views' })} views`);
});

// An HTTP worker. It keeps no rows, needs no card, and can be replaced at any time.
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { connect } from '@nats-io/transport-node';
import { connectTable, type RemoteTable } from 'virtual-multi-array/nats';
import { run } from '../common/options';
import { type Features, shape } from './shape';

const STATUSES: Record<string, number> = {
  ERR_VMA_OUT_OF_RANGE: 400,
  ERR_VMA_UNAVAILABLE: 503,
  ERR_VMA_OUT_OF_MEMORY: 507,
};

/** Undefined where there is no such user or route. The calls of all requests in a turn travel together. */
async function answer(
  users: RemoteTable<Features, 'id'>,
  { method, url = '' }: IncomingMessage,
): Promise<object | undefined> {
  if (method === 'GET' && url === '/top') return users.topK(10, { field: 'views' });
  const [, id, field] = /^\/users\/(\d{1,20})(?:\/(views|clicks))?$/.exec(url) ?? [];
  if (!id || method !== (field ? 'POST' : 'GET')) return undefined;
  if (field) await users.addMany([BigInt(id)], 1, { field: field as 'views' | 'clicks' });
  const user = await users.getAsync(BigInt(id));
  return user && { ...user, taste: [...user.taste] };
}

function toJson(body: object): string {
  return JSON.stringify(body, (_key, value) => (typeof value === 'bigint' ? String(value) : value));
}

run(async () => {
  const [servers, port] = process.argv.slice(2);
  await using connection = await connect({ servers, maxReconnectAttempts: -1 });
  const users = await connectTable(connection, shape);
  const server = createServer(async (request, response) => {
    const body = await answer(users, request).catch((error: Error & { code: string }) => {
      response.statusCode = STATUSES[error.code] ?? 500;
      return { error: error.message };
    });
    if (!body) response.statusCode = 404;
    if (!server.listening) response.setHeader('connection', 'close');
    response.setHeader('content-type', 'application/json');
    response.end(toJson(body ?? { error: 'Not found' }));
  });

  // A terminal's Ctrl-C reaches the workers too, but it is the primary that closes their servers.
  process.on('SIGINT', () => {});
  await once(server.listen(Number(port), '127.0.0.1'), 'close');
  await users.closeAsync();
});

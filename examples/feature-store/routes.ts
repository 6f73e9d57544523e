// The service's HTTP side. The lookups of all requests that arrive in one turn of the event loop
// become one batch.
import { randomUUID } from 'node:crypto';
import type { IncomingMessage, RequestListener } from 'node:http';
import type { Counters } from './counters';
import type { Tables, User } from './features';
import { checkEvent, checkId, checkTaste, checkToken, readList, Refusal } from './requests';

/** It gets the part of the path that its route's `*` stands for. */
type Handler = (name: string, request: IncomingMessage) => Promise<object | string>;

function toJson(user: User | undefined): object {
  if (!user) throw new Refusal(404, 'There is no such user');
  return { ...user, id: String(user.id), taste: [...user.taste] };
}

function metricsOf(tables: Tables): string {
  const lines = (['users', 'sessions'] as const).flatMap((table) => {
    const stats = tables[table].stats();
    const metrics = {
      rows: stats.size,
      resident_bytes: stats.residentBytes,
      found_total: stats.found,
      not_found_total: stats.notFound,
      pending_calls: stats.pendingCalls,
    };
    return Object.entries(metrics).map(
      ([name, value]) => `vma_${name}{table="${table}"} ${value}\n`,
    );
  });
  return lines.sort().join('');
}

export function routes(tables: Tables, counters: Counters, sessionMillis: number): RequestListener {
  const { users, sessions } = tables;
  const handlers: Record<string, Handler> = {
    'GET /users/*': async (id) => toJson(await users.getAsync(checkId(id))),

    // The counts stay, although other threads are adding to them.
    async 'PUT /users/*'(name, request) {
      const [id, taste] = [checkId(name), checkTaste(await readList(request))];
      return toJson(
        await users.updateAsync(id, (old) => ({ id, views: 0, clicks: 0, ...old, taste })),
      );
    },

    'DELETE /users/*': async (id) => ({ deleted: await users.deleteAsync(checkId(id)) }),

    async 'POST /lookup'(_, request) {
      const { found, records } = await users.getManyAsync((await readList(request)).map(checkId));
      return Array.from(records, (user, n) => (found[n] ? toJson(user) : null));
    },

    async 'POST /events'(_, request) {
      const events = (await readList(request)).map(checkEvent);
      await counters.count(events);
      return { counted: events.length };
    },

    async 'POST /login/*'(id) {
      const [token, expires] = [randomUUID(), Date.now() + sessionMillis];
      await sessions.setAsync({ token: checkToken(token), user: checkId(id), expires });
      return { token, expires };
    },

    // The timer only frees the room. A session ends at its time.
    async 'GET /sessions/*'(token) {
      const session = await sessions.getAsync(checkToken(token));
      if (!session || session.expires < Date.now())
        throw new Refusal(404, 'There is no such session');
      return toJson(await users.getAsync(session.user));
    },

    'GET /metrics': async () => metricsOf(tables),
  };

  async function answer(request: IncomingMessage): Promise<object | string> {
    const [, folder, name] = /^(\/[a-z]+)(?:\/([^/]+))?$/.exec(request.url ?? '') ?? [];
    const handler = handlers[`${request.method} ${folder}${name ? '/*' : ''}`];
    if (!handler) throw new Refusal(404, `There are ${Object.keys(handlers).join(', ')}`);
    return handler(name, request);
  }

  return async (request, response) => {
    const body = await answer(request).catch((error: Error) => {
      response.statusCode = error instanceof Refusal ? error.status : 500;
      return { error: error.message };
    });
    const isText = typeof body === 'string';
    response.setHeader('content-type', isText ? 'text/plain; version=0.0.4' : 'application/json');
    response.end(isText ? body : JSON.stringify(body));
  };
}

// The service's HTTP side.
import type { IncomingMessage, RequestListener } from 'node:http';
import type { Stats, VirtualMultiArray } from 'virtual-multi-array';
import type { Counters } from './counters';
import type { Features, UserEvent } from './features';

const MAX_BODY_BYTES = 2 ** 20;

class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

async function readList(request: IncomingMessage): Promise<unknown[]> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request)
    if ((size += chunk.length) <= MAX_BODY_BYTES) chunks.push(chunk);
  if (size > MAX_BODY_BYTES) throw new Refusal(413, 'The body is over 1 MiB');
  try {
    const list: unknown = JSON.parse(Buffer.concat(chunks).toString());
    if (Array.isArray(list)) return list;
  } catch {
    // Text that isn't JSON gets the same answer as JSON that isn't an array.
  }
  throw new Refusal(400, 'The body must be a JSON array');
}

function metricsOf(stats: Stats): string {
  const metrics = {
    cache_hits_total: stats.hits,
    cache_misses_total: stats.misses,
    cache_evictions_total: stats.evictions,
    cache_bytes: stats.cacheBytes,
    pending_calls: stats.pendingCalls,
    uploaded_bytes_total: stats.bytesToCards,
    downloaded_bytes_total: stats.bytesFromCards,
  };
  return Object.entries(metrics)
    .map(([name, value]) => `vma_${name} ${value}\n`)
    .join('');
}

export function routes(users: VirtualMultiArray<Features>, counters: Counters): RequestListener {
  const toJson = (user: Features): object => ({ ...user, taste: [...user.taste] });

  function checkId(id: unknown): number {
    if (typeof id === 'number' && Number.isInteger(id) && id >= 0 && id < users.length) return id;
    throw new Refusal(400, `An id is an integer below ${users.length}`);
  }

  function checkEvent(event: unknown): UserEvent {
    const { id, kind } = Object(event);
    if (kind !== 'views' && kind !== 'clicks') throw new Refusal(400, 'A kind is views or clicks');
    return { id: checkId(id), kind };
  }

  async function answer(request: IncomingMessage): Promise<object | string> {
    const route = `${request.method} ${request.url}`;
    // The lookups of all requests that arrive in one turn of the event loop become one gather.
    const [, id] = /^GET \/users\/(\d+)$/.exec(route) ?? [];
    if (id) return toJson(await users.getAsync(checkId(Number(id))));
    if (route === 'POST /lookup') {
      return Array.from(await users.getManyAsync((await readList(request)).map(checkId)), toJson);
    }
    if (route === 'POST /events') {
      const events = (await readList(request)).map(checkEvent);
      await counters.count(events);
      return { counted: events.length };
    }
    if (route === 'GET /metrics') return metricsOf(users.stats());
    throw new Refusal(404, 'There are GET /users/ID, POST /lookup, POST /events and GET /metrics');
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

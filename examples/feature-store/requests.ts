// Reads and checks what a client has sent.
import type { IncomingMessage } from 'node:http';
import { TASTES, type UserEvent } from './features';

const MAX_BODY_BYTES = 2 ** 20;

export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export async function readList(request: IncomingMessage): Promise<unknown[]> {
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

/** JSON's numbers lack the bits. */
export function checkId(id: unknown): bigint {
  if (typeof id === 'string' && /^\d{1,20}$/.test(id) && BigInt(id) < 2n ** 64n) return BigInt(id);
  throw new Refusal(400, 'An id is a string of digits, below 2^64');
}

export function checkToken(token: string): Uint8Array {
  if (!/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(token)) {
    throw new Refusal(400, 'A token is a UUID');
  }
  return Buffer.from(token.replaceAll('-', ''), 'hex');
}

export function checkEvent(event: unknown): UserEvent {
  const { id, kind } = Object(event);
  if (kind !== 'views' && kind !== 'clicks') throw new Refusal(400, 'A kind is views or clicks');
  return { id: checkId(id), kind };
}

export function checkTaste(list: unknown[]): Float32Array {
  if (list.length === TASTES && list.every(Number.isFinite)) return Float32Array.from(list, Number);
  throw new Refusal(400, `A taste is ${TASTES} numbers`);
}

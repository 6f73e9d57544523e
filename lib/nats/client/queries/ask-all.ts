// Puts one query to every shard. A call that lacks any shard's answer fails.
import { checkSignal } from '../../../checks';
import { unlessAborted, withOwnSignal } from '../../../io/abort';
import { compileWhere } from '../../../job/conditions/compile';
import { decodeValue } from '../../format/values';
import type { Schema } from '../../schema';
import type { ShardQueue } from '../shard-queue';
import { encodeWithin, wholeAnswer } from './pieces';

export interface Shards {
  readonly schema: Schema;
  readonly queues: readonly ShardQueue[];
}

/** The holders check whatever the client doesn't need to understand. */
export interface QueryOptions {
  readonly signal?: unknown;
  readonly where?: unknown;
  readonly [option: string]: unknown;
}

/** Each shard's answer to `table[name](...operands, options)`. It has its place in the order at once. */
export function askForBytes(
  { schema, queues }: Shards,
  name: string,
  { signal: given, ...options }: QueryOptions,
  ...operands: unknown[]
): Promise<Uint8Array[]> {
  if (options.where !== undefined) compileWhere(schema.codec, options.where);
  const query = encodeWithin(schema.room, 'The query', [name, options, ...operands]);
  return withOwnSignal(checkSignal(given), (signal) => {
    const answers = queues.map((queue) => queue.read(() => wholeAnswer(queue.link, query, signal)));
    return unlessAborted(Promise.all(answers), signal);
  });
}

export async function askForValues<V>(...query: Parameters<typeof askForBytes>): Promise<V[]> {
  return (await askForBytes(...query)).map(decodeValue) as V[];
}

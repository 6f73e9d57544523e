import { once } from 'node:events';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { NatsConnection } from '@nats-io/nats-core';
import { reasonOf } from '../../nats/errors';
import type { ServeOptions } from '../../nats/holder/options';
import { CARD_OPTION, chooseCards } from '../cards';
import { defineCommand, UsageError } from '../command';
import { loadTransport } from '../serve/library';

/** The options of `serveTable` that the module may export. */
const EXPORTS = [
  ...['name', 'codec', 'key', 'capacity', 'logReplicas', 'snapshots'],
  ...['cards', 'memMult', 'lowLatency', 'maxPendingCalls'],
];

export const serve = defineCommand({
  name: 'serve',
  summary: 'Hold a shard of the remote table whose name, codec, key and capacity FILE exports',
  operands: { usage: 'FILE', max: 1 },
  options: {
    nats: { value: 'URL', help: 'The NATS server, or several with commas between them' },
    shard: { value: 'I/N', help: 'Hold shard I of N, counted from 0 (default 0/1)' },
    snapshots: {
      value: 'DIR',
      help: 'The folder that the holders share, in place of the one in FILE',
    },
    card: CARD_OPTION,
  },
  async run({ values, operands: [file], output }) {
    if (file === undefined) throw new UsageError('Expected a FILE; see `vma serve --help`');
    if (!values.nats) throw new UsageError('Expected --nats URL; see `vma serve --help`');
    if (values.nats.includes('@')) {
      throw new UsageError(
        '--nats takes no credentials. Let FILE export them as nats: { user, pass }',
      );
    }
    const { shard, shards } = parseShard(values.shard ?? '0/1');
    const exported = await importShape(file);
    const options = {
      ...Object.fromEntries(EXPORTS.map((name) => [name, exported[name]])),
      ...(values.snapshots !== undefined && { snapshots: values.snapshots }),
      ...(values.card !== undefined && { cards: chooseCards(values.card) }),
      shard,
      shards,
    } as ServeOptions<unknown, unknown>;

    const { startHolder } = await import('../../nats/holder/holder.js');
    const connection = await connectTo(values.nats.split(','), exported.nats as object | undefined);
    const stopping = new AbortController();
    const { signal } = stopping;
    const stop = (): void => stopping.abort();
    process.once('SIGINT', stop).once('SIGTERM', stop);
    try {
      const onProgress = output.progress.bind(output);
      const holder = await startHolder(connection, options, { signal, onProgress });
      const caveat =
        options.snapshots === undefined ? ', without snapshots: its log only grows' : '';
      output.text(`Serving shard ${shard}/${shards} of ${options.name}${caveat}`);
      output.data({ name: options.name, shard, shards });
      await untilStopped(connection, signal).finally(() => holder.close());
    } catch (error) {
      if (error !== signal.reason) throw error;
    } finally {
      await connection.close();
    }
    output.text('Stopped');
    return true;
  },
});

function parseShard(text: string): { shard: number; shards: number } {
  const [shard, shards] = /^(\d+)\/(\d+)$/.exec(text)?.slice(1).map(Number) ?? [];
  if (shard < shards) return { shard, shards };
  throw new UsageError(`Expected I/N with I below N, such as 0/4, for --shard, received '${text}'`);
}

/** Its named exports, and the properties of its default export. */
async function importShape(file: string): Promise<Record<string, unknown>> {
  const exported = await import(pathToFileURL(resolve(file)).href);
  const shape = { ...exported.default, ...exported };
  const missing = ['name', 'codec', 'key', 'capacity'].filter((name) => shape[name] === undefined);
  if (missing.length > 0) {
    const list = missing.join(', ');
    throw new UsageError(`${file} does not export ${list}, by name or in its default export`);
  }
  // To pass over these would make a table of one shard, for good.
  if (shape.shard !== undefined || shape.shards !== undefined) {
    throw new UsageError(`${file} exports shard or shards. Give them as --shard I/N instead`);
  }
  refuseMisspeltOptions(file, shape);
  return shape;
}

/**
 * A module may export other things too, so unknown names pass. But one that differs from a missing
 * option only by case, underscores or a final s would silently cost snapshots or copies of the log.
 */
function refuseMisspeltOptions(file: string, shape: Record<string, unknown>): void {
  const stemOf = (name: string): string => name.toLowerCase().replace(/_|s$/g, '');
  for (const option of EXPORTS.filter((name) => !(name in shape))) {
    const misspelt = Object.keys(shape).find((name) => stemOf(name) === stemOf(option));
    if (misspelt) throw new UsageError(`${file} exports ${misspelt}, but the option is ${option}`);
  }
}

function connectTo(servers: string[], options: object | undefined): Promise<NatsConnection> {
  return loadTransport()
    .connect({ maxReconnectAttempts: -1, ...options, servers })
    .catch((cause) => {
      throw new Error(`Cannot connect to NATS: ${reasonOf(cause)}`, { cause });
    });
}

async function untilStopped(connection: NatsConnection, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return;
  const cause = await Promise.race([once(signal, 'abort'), connection.closed()]);
  if (signal.aborted) return;
  throw new Error(
    `The connection to NATS is closed${cause instanceof Error ? `: ${cause.message}` : ''}`,
  );
}

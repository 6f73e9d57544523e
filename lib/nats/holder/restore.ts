// What a holder does before it reads the log: it finds or makes the log, and loads a snapshot.
import { codedError } from '../../errors';
import { VirtualTable } from '../../virtual-table';
import { codeOf, reasonOf } from '../errors';
import { checkSame, type Log, type Logs } from '../logs';
import { describeShard } from '../schema';
import type { AnyTable } from './apply';
import type { Folder } from './folder';
import { Ledger } from './ledger';
import type { HolderSettings } from './options';
import { type Replica, START } from './replica';
import { loadRows, readState } from './snapshot-files';

export interface Observer {
  signal: AbortSignal;
  onProgress(activity: string, fraction: number): void;
  warn(message: string): void;
}

export function newTable({ schema, tableOptions }: HolderSettings): AnyTable {
  return new VirtualTable(schema.codec, tableOptions);
}

/** Makes the shard's log if it has none, unless the table's other logs disagree with the options. */
export async function ensureLog(logs: Logs, settings: HolderSettings): Promise<void> {
  const { schema, shard, capacity, folder, logReplicas: replicas = 1 } = settings;
  const shards = await logs.list();
  if (shards.includes(shard)) return;
  if (shards.length > 0) {
    const { description } = await logs.read(shards[0]);
    checkSame(schema.name, 'shards', description.shards, schema.shards);
  }
  const snapshots = (await folder?.ensureId()) ?? null;
  if (folder && (await folder.list()).length > 0) {
    throw codedError(
      'ERR_VMA_FILE_FORMAT',
      `NATS has no log of ${describeShard(schema, shard)}, but ${folder.path} has snapshots of one. ` +
        'To begin with no rows, move that folder away',
    );
  }
  await logs.create(schema, shard, { capacity, snapshots, replicas });
}

/** Refuses a log that was made with other options. */
export async function readLog(logs: Logs, settings: HolderSettings): Promise<Log> {
  const { schema, shard, capacity, folder, logReplicas } = settings;
  const log = await logs.read(shard);
  const { description } = log;
  checkSame(schema.name, 'shards', description.shards, schema.shards);
  checkSame(schema.name, 'capacity', description.capacity, capacity);
  checkSame(schema.name, 'logReplicas', log.replicas, logReplicas ?? log.replicas);
  if (description.snapshots === (folder ? await folder.readId() : null)) return log;

  const problem = description.snapshots
    ? `with a folder for snapshots, and ${folder ? 'another one is' : 'none is'} given. Give the one whose file '${schema.name}-${shard}/id' reads ${description.snapshots}`
    : 'without snapshots. To change that, copy it to a new table';
  throw codedError(
    'ERR_VMA_INVALID_ARG',
    `The log of ${describeShard(schema, shard)} was made ${problem}`,
  );
}

/**
 * Fills `empty` from the newest snapshot that can be read and that the log goes on from, or else
 * leaves it empty.
 */
export async function restore(
  empty: AnyTable,
  log: Log,
  settings: HolderSettings,
  { signal, onProgress, warn }: Observer,
): Promise<Pick<Replica, 'ledger' | 'position'>> {
  const { schema, folder } = settings;
  const usable = ((await folder?.list()) ?? []).filter((sequence) => sequence >= log.first);
  for (const sequence of usable) {
    try {
      const state = await readState(folder as Folder, schema, sequence);
      await loadRows(folder as Folder, state, empty, {
        signal,
        onProgress: (fraction) => onProgress('Loading a snapshot', fraction),
      });
      return { ledger: new Ledger(state), position: { sequence, mark: state.mark } };
    } catch (error) {
      if (!['ERR_VMA_FILE_FORMAT', 'ENOENT', 'EIO'].includes(codeOf(error) as string)) throw error;
      warn(`passes over a snapshot: ${reasonOf(error)}`);
      await empty.deleteWhere({});
    }
  }
  return { ledger: new Ledger(), position: START };
}

// Writes and reads one snapshot. The rows go byte for byte, enums as their positions, where `saveNpy`
// would convert them: a holder that loads them must compare rows exactly as one that didn't.
import { readFile } from 'node:fs/promises';
import { type Layout, positionOfEnum, requireLayout } from '../../codec/layout';
import { Records } from '../../codec/records';
import { codedError } from '../../errors';
import { InputFile } from '../../io/input-file';
import { encodeHeader, readHeader } from '../../io/npy/header';
import { findDestination } from '../../io/replace/destination';
import { type Append, replaceFile } from '../../io/replace/replace-file';
import { itemsIn } from '../../io/strided';
import { FORMAT, type Schema } from '../schema';
import type { AnyTable } from './apply';
import type { Folder } from './folder';
import { isSavedLedger, type SavedLedger } from './ledger';
import type { Position, Replica } from './replica';

const CHUNK_BYTES = 8 * 2 ** 20;

/** The contents of the .json. */
export interface SnapshotState extends Position, SavedLedger {
  format: number;
  signature: string;
  rows: number;
}

/** Gives its sequence number. Messages wait only until the first rows have been read. */
export async function writeSnapshot(
  folder: Folder,
  schema: Schema,
  replica: Replica,
  signal: AbortSignal,
): Promise<number> {
  const { table, ledger } = replica;
  const chunkSize = itemsIn(CHUNK_BYTES, schema.codec.size);
  const { state, chunks, first } = await replica.pause(async () => {
    const signature = schema.signature.toString('hex');
    const whole = { format: FORMAT, signature, ...replica.position, rows: table.size };
    const iterator = table.chunks({ chunkSize, signal })[Symbol.asyncIterator]();
    return {
      state: { ...whole, ...ledger.save() },
      chunks: iterator,
      first: await iterator.next(),
    };
  });

  const replace = (
    extension: 'json' | 'npy',
    write: (append: Append) => Promise<void>,
  ): Promise<void> => {
    const destination = findDestination(folder.pathOf(state.sequence, extension));
    return replaceFile({ destination, earlierSaves: Promise.resolve(), signal }, write);
  };
  try {
    await replace('json', (append) => append([Buffer.from(`${JSON.stringify(state)}\n`)]));
    await replace('npy', async (append) => {
      await append([encodeHeader(rawLayout(requireLayout(schema.codec)), state.rows)]);
      for (let step = first; !step.done; step = await chunks.next())
        await append([step.value.bytes]);
    });
    return state.sequence;
  } finally {
    await chunks.return?.();
  }
}

export async function readState(
  folder: Folder,
  schema: Schema,
  sequence: number,
): Promise<SnapshotState> {
  const path = folder.pathOf(sequence, 'json');
  const text = await readFile(path, 'utf8');
  let state: Partial<SnapshotState> | undefined;
  try {
    state = JSON.parse(text);
  } catch {
    throw damaged(path, 'is not JSON');
  }
  if (state?.format !== FORMAT) throw damaged(path, `does not have format ${FORMAT}`);
  if (state.signature !== schema.signature.toString('hex')) {
    throw damaged(path, 'is of a table with another codec, key or number of shards');
  }
  const { mark, rows } = state;
  const isWhole =
    state.sequence === sequence && typeof mark === 'string' && Number.isSafeInteger(rows);
  if (!isWhole || !isSavedLedger(state)) throw damaged(path, 'is damaged');
  return state as SnapshotState;
}

/** Fills an empty table. Each chunk is read while the one before it is being set. */
export function loadRows(
  folder: Folder,
  { sequence, rows }: SnapshotState,
  table: AnyTable,
  { signal, onProgress }: { signal: AbortSignal; onProgress(fraction: number): void },
): Promise<void> {
  const path = folder.pathOf(sequence, 'npy');
  const { codec } = table;
  const chunkSize = itemsIn(CHUNK_BYTES, codec.size);
  return InputFile.open(path, signal, async (file) => {
    const { dataStart } = await readHeader(file);
    if (file.size !== dataStart + rows * codec.size)
      throw damaged('it', `lacks ${rows} whole rows`);
    let setting: Promise<void> | undefined;
    for (let start = 0; start < rows; start += chunkSize) {
      const size = Math.min(chunkSize, rows - start) * codec.size;
      const reading = file.read('the rows', dataStart + start * codec.size, size);
      const [bytes] = await Promise.all([reading, setting]);
      onProgress(start / rows);
      setting = table.setManyAsync(new Records(codec, bytes));
    }
    await setting;
    if (table.size !== rows) throw damaged('it', 'has a key twice');
  });
}

function damaged(file: string, problem: string): Error {
  return codedError('ERR_VMA_FILE_FORMAT', `${file} ${problem}`);
}

function rawLayout(layout: Layout): Layout {
  switch (layout.kind) {
    case 'enum':
      return positionOfEnum(layout);
    case 'nullable':
      return { ...layout, value: rawLayout(layout.value) };
    case 'array':
      return { ...layout, element: rawLayout(layout.element) };
    case 'struct':
      return {
        ...layout,
        fields: layout.fields.map((it) => ({ ...it, layout: rawLayout(it.layout) })),
      };
    default:
      return layout;
  }
}

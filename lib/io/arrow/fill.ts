// Loads batches, wherever they come from.
import type { Field } from 'apache-arrow';
import type { Codec } from '../../codec/codec';
import { shapeOf } from '../../codec/definition';
import { codedError, describe, invalidArgument } from '../../errors';
import { namingRow } from '../convert/bad-value';
import { fillDestination } from '../destination';
import type { Destination, Sink } from '../into';
import { type Contents, type Progress, tracker } from '../options';
import { malformed } from '../refusals';
import { inSlices, itemsIn, shifted, strided } from '../strided';
import type { Batch, Batches } from './batches';
import { blamingData } from './damage';
import { deriveCodec } from './derive/derive';
import { checkArrowOptions, type Settings } from './options';
import { type MembersReader, membersReader } from './read/columns';

const BLOCK_BYTES = 4 * 2 ** 20;

export async function loadBatches<T>(
  batches: Batches,
  settings: Settings<T>,
): Promise<Destination> {
  const chosen = blamingData(() => chooseColumns(batches.fields, settings.columns));
  const codec = settings.codec ?? ((await derive(batches, chosen, settings)) as Codec<T>);
  const { fields, read } = blamingData(() => rowReader(batches.fields, chosen, codec, settings));
  settings.rules.nulls.checkNames();
  const { rows } = batches;
  return fillDestination(codec, rows, settings, (sink) =>
    fill(sink, { batches: batches.read(fields), rows, size: codec.size, read }, settings),
  );
}

/** What a load without options would make of a file's batches. */
export async function contentsOf(batches: Batches): Promise<Contents> {
  const codec = await derive(batches, batches.fields, checkArrowOptions({}));
  return { rows: batches.rows as number, codec };
}

function derive<T>(
  batches: Batches,
  chosen: readonly Field[],
  { rules: { nulls }, times, dictionaries, signal }: Settings<T>,
): Promise<Codec<unknown>> {
  const wishes = { nulls, keepsTimes: times === 'keep', makesEnums: dictionaries === 'enum' };
  return deriveCodec(batches, chosen, wishes, signal);
}

function chooseColumns(fields: readonly Field[], names: readonly string[] | undefined): Field[] {
  if (!names) return [...fields];
  const byName = new Map(fields.map((field) => [field.name, field] as const).reverse());
  return names.map((name) => {
    const field = byName.get(name);
    if (field) return field;
    const known = fields.map((it) => describe(it.name)).join(', ');
    const message = `Unknown column ${describe(name)} in columns; there are ${known}`;
    throw codedError('ERR_VMA_INVALID_ARG', message);
  });
}

/** The columns to read, and the reader of their batches. A codec that is no struct takes a lone one. */
function rowReader<T>(
  all: readonly Field[],
  chosen: readonly Field[],
  codec: Codec<unknown>,
  { columns, rules }: Settings<T>,
): { fields: Field[]; read: MembersReader } {
  const shape = shapeOf(codec);
  const isStruct = shape?.kind === 'struct';
  if (!isStruct && chosen.length !== 1) {
    throw invalidArgument('columns', 'one name, since the codec is no struct,', chosen.length);
  }
  const members = isStruct ? shape.members : [{ name: chosen[0].name, offset: 0, codec }];
  const spell = (list: readonly { name: string }[]): string =>
    JSON.stringify(list.map(({ name }) => name).sort());
  if (columns && !rules.defaults && spell(chosen) !== spell(members)) {
    throw invalidArgument('columns', `the codec's fields, ${spell(members)},`, spell(chosen));
  }
  const inCodec = new Set(members.map(({ name }) => name));
  const wanted = new Set(chosen.map(({ name }) => name).filter((name) => inCodec.has(name)));
  const fields = all.filter(({ name }) => wanted.has(name));
  return { fields, read: membersReader(fields, members, '', rules) };
}

interface Source {
  batches: AsyncIterable<Batch> | Iterable<Batch>;
  rows: number | undefined;
  /** Of an element. */
  size: number;
  read: MembersReader;
}

/** One block is filled while the other travels. */
async function fill<T>(
  sink: Sink<T>,
  { batches, rows, size, read }: Source,
  { signal, onProgress }: Progress,
): Promise<void> {
  const advance = tracker({ signal, onProgress }, (rows ?? Infinity) * size);
  const capacity = Math.min(itemsIn(BLOCK_BYTES, size), rows ?? Infinity);
  using one = sink.allocate(capacity);
  using other = sink.allocate(rows === capacity ? 0 : capacity);
  let block = one;
  let sent = 0;
  let held = 0;
  let travelling: { write: Promise<void>; count: number } | undefined;

  async function land(): Promise<void> {
    if (!travelling) return;
    await travelling.write;
    advance(travelling.count * size);
    travelling = undefined;
  }

  async function send(): Promise<void> {
    await land();
    travelling = { write: sink.writeAsync(sent, block.subarray(0, held)), count: held };
    travelling.write.catch(() => {}); // `land` passes the failure on.
    block = block === one ? other : one;
    sent += held;
    held = 0;
  }

  async function take(data: Batch, start: number, total: number): Promise<void> {
    const elements = strided(block.bytes, size);
    await inSlices(total, size, signal, (first, count) => {
      const slice = { data, first: start + first, count, skip: undefined };
      const target = shifted(elements, (held + first) * size);
      blamingData(() => namingRow(elements, sent, () => read(slice, target)));
    });
    held += total;
  }

  try {
    for await (const data of batches) {
      signal?.throwIfAborted();
      if (sent + held + data.length > (rows ?? Infinity)) {
        throw malformed('it has more rows than its index says');
      }
      for (let start = 0; start < data.length;) {
        const count = Math.min(data.length - start, capacity - held);
        await take(data, start, count);
        start += count;
        if (held === capacity) await send();
      }
    }
    if (sent + held < (rows ?? 0)) throw malformed('it has fewer rows than its index says');
    if (held > 0) await send();
    await land();
    if (rows === undefined) onProgress?.(sent * size, sent * size);
  } finally {
    await Promise.allSettled([travelling?.write]);
  }
}

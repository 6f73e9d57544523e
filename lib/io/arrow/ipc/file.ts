// An IPC file or stream as batches. Its messages are read here, and decoded by apache-arrow.
import { join } from 'node:path';
import type { Field, RecordBatchReader } from 'apache-arrow';
import { ahead } from '../../ahead';
import type { InputFile } from '../../input-file';
import { damageOf, malformed } from '../../refusals';
import { Thread } from '../../thread';
import { type Batch, type Batches, picker } from '../batches';
import { ARROW_DATA, blamingData } from '../damage';
import { arrow } from '../library';
import { growInPlace } from '../read/dictionaries';
import { BodyPool } from './body-pool';
import { planDecompression } from './compression';
import type { Decompressor } from './decompress-thread';
import {
  CONTINUATION,
  HEADER_TYPE,
  type Message,
  parseMessage,
  type Place,
  readIndex,
} from './metadata';

/** Messages up to this size are read while the one before is used. Larger ones wait, to spare RAM. */
const MAX_AHEAD_BYTES = 32 * 2 ** 20;
const MESSAGES_AHEAD = 2;

export async function batchesOfFile(
  file: InputFile,
  signal: AbortSignal | undefined,
): Promise<Batches> {
  const index = await readIndex(file);
  const { columns, places, rows, withNulls } = index;
  const schema = [wordOf(CONTINUATION), ...piecesOf(index.schema)];
  const { fields } = blamingData(() => openReader([...schema]).schema);
  const thread = new Thread<Decompressor>(join(__dirname, 'decompress-thread.js'), signal);

  async function* read(wanted: readonly Field[]): AsyncGenerator<Batch> {
    const selection = { columns, names: new Set(wanted.map(({ name }) => name)) };
    const pick = picker(fields, wanted);

    const pools = { stored: new BodyPool(), plain: new BodyPool() };

    async function fetch(
      place: Place,
    ): Promise<{ message: Message; body: Buffer; pool: BodyPool }> {
      const message = parseMessage(await file.read('a message', place.start, place.length));
      // A dictionary is kept, so it gets memory of its own size.
      const isKept = message.type !== HEADER_TYPE.batch;
      const { stored, plain } = isKept ? { stored: new BodyPool(), plain: new BodyPool() } : pools;
      const source = stored.take(message.bodyLength);
      await file.readInto(source, place.start + place.length);
      const plan = planDecompression(message, source, selection);
      if (!plan) return { message, body: source, pool: stored };
      const body = plain.take(plan.size);
      await thread.call('decompress', { ...plan, source, body });
      stored.giveBack(source);
      return { message, body, pool: plain };
    }

    try {
      const queue = [...schema];
      const reader = openReader(queue);
      const depth = file.size / places.length <= MAX_AHEAD_BYTES ? MESSAGES_AHEAD : 0;
      const tasks = places.map((place) => () => fetch(place));
      for await (const { message, body, pool } of ahead(tasks, depth)) {
        queue.push(...piecesOf(message.metadata, body));
        if (message.type !== HEADER_TYPE.batch) continue;
        const { done, value } = reader.next() as IteratorResult<{ data: Batch }>;
        if (done) throw malformed('a batch is missing');
        yield pick(value.data);
        pool.giveBack(body);
      }
    } catch (error) {
      throw damageOf(ARROW_DATA, error);
    }
  }

  return {
    fields,
    rows,
    read,
    mayHaveNulls: ({ name }) => withNulls.has(name),
    [Symbol.asyncDispose]: () => thread[Symbol.asyncDispose](),
  };
}

/**
 * A message, and the first word of the next. The reader asks for more whenever it is about to use up
 * what it has, and would take an empty queue for the end.
 */
function piecesOf(metadata: Uint8Array, ...body: Uint8Array[]): Uint8Array[] {
  return [wordOf(metadata.length), metadata, ...body, wordOf(CONTINUATION)];
}

function wordOf(value: number): Uint8Array {
  return new Uint8Array(Int32Array.of(value).buffer);
}

/** A reader of the stream in `queue`, which must have a whole batch by the time it is asked for one. */
function openReader(queue: Uint8Array[]): RecordBatchReader {
  function* drain(): Generator<Uint8Array> {
    while (queue.length > 0) yield queue.shift() as Uint8Array;
  }
  const reader = arrow.RecordBatchReader.from(drain());
  growInPlace(reader.dictionaries);
  return reader.open();
}

// An array's raw bytes as Node streams.
import { AsyncResource } from 'node:async_hooks';
import { Readable, Writable } from 'node:stream';
import { withoutCallLimit } from '../array/core';
import type { Range } from '../array/options';
import type { VirtualMultiArray } from '../virtual-multi-array';
import { checkOptions, checkRange, type Span } from '../checks';
import { allocateBytes, bytesOf, copyIfShared, joinBytes } from '../codec/memory';
import { Records } from '../codec/records';
import { codedError } from '../errors';
import { checkArray } from './options';
import { itemsIn } from './strided';

const CHUNK_BYTES = 2 ** 20;

/**
 * The bytes of a range of elements. Each chunk is a Buffer of its own, with whole elements.
 *
 * @example
 * await pipeline(createReadStream(array), createGzip(), fs.createWriteStream('array.gz'));
 */
export function createReadStream<T>(array: VirtualMultiArray<T>, range?: Range): Readable {
  const { start, count } = spanOf(array, range);
  const { codec } = array;
  const end = start + count;
  let next = start;

  async function nextChunk(): Promise<Buffer | null> {
    if (next === end) return null;
    const records = new Records(codec, Math.min(itemsIn(CHUNK_BYTES, codec.size), end - next));
    await withoutCallLimit(array, () => array.readAsync(next, records.length, records));
    next += records.length;
    return Buffer.from(records.bytes.buffer);
  }

  return new Readable({
    highWaterMark: CHUNK_BYTES,
    read() {
      nextChunk()
        .then((chunk) => this.push(chunk))
        .catch((error) => this.destroy(error));
    },
  });
}

/**
 * Writes bytes, cut anywhere, to a range of elements. The stream may end before the range does. It
 * fails on a chunk that would pass the range's end, and if it ends in the middle of an element.
 *
 * @example
 * await pipeline(fs.createReadStream('array.gz'), createGunzip(), createWriteStream(array));
 */
export function createWriteStream<T>(array: VirtualMultiArray<T>, range?: Range): Writable {
  const { start, count } = spanOf(array, range);
  const { codec } = array;
  const { size } = codec;
  /** The beginning of an element whose end is yet to come. */
  const partial = allocateBytes(size);
  let received = 0;

  async function take(chunks: readonly Uint8Array[]): Promise<void> {
    const pieces = chunks.map((it) => bytesOf('chunk', it));
    const chunk = pieces.length === 1 ? pieces[0] : joinBytes(pieces);
    if (received + chunk.length > count * size) {
      const message = `The stream has more than the ${count * size} bytes that the range holds`;
      throw codedError('ERR_VMA_OUT_OF_RANGE', message);
    }
    const held = received % size;
    const head = held === 0 ? 0 : Math.min(size - held, chunk.length);
    const tail = chunk.length - ((chunk.length - head) % size);
    const index = start + Math.ceil(received / size);
    received += chunk.length;

    // Both writes are made now, so that none follows after the stream has been destroyed.
    const writes: Promise<void>[] = [];
    const write = (at: number, bytes: Uint8Array): void => {
      writes.push(withoutCallLimit(array, () => array.writeAsync(at, new Records(codec, bytes))));
    };
    partial.set(chunk.subarray(0, head), held);
    if (held + head === size) write(index - 1, partial);
    if (tail > head) write(index, chunk.subarray(head, tail));
    partial.set(chunk.subarray(tail));
    await Promise.all(writes);
  }

  return new CapturingWritable({
    highWaterMark: CHUNK_BYTES,
    writev(entries, done) {
      take(entries.map(({ chunk }) => chunk)).then(() => done(), done);
    },
    final(done) {
      const held = received % size;
      const message = `The stream ended ${held} bytes into an element of ${size} bytes`;
      done(held === 0 ? null : codedError('ERR_VMA_OUT_OF_RANGE', message));
    },
  });
}

/** A Writable queues what it is given. This one first captures what could change meanwhile. */
class CapturingWritable extends Writable {
  override write(...args: unknown[]): boolean {
    return Reflect.apply(super.write, this, args.map(capture));
  }

  override end(...args: unknown[]): this {
    return Reflect.apply(super.end, this, args.map(capture));
  }
}

/** Keeps the bytes of a chunk that may be a lent view, and the async context of a callback. */
function capture(argument: unknown): unknown {
  if (typeof argument === 'function') return AsyncResource.bind(argument as () => void);
  return ArrayBuffer.isView(argument) ? copyIfShared(argument) : argument;
}

function spanOf<T>(array: VirtualMultiArray<T>, range: Range | undefined): Span {
  checkArray(array);
  return checkRange(checkOptions('range', range, ['start', 'count']), array.length);
}

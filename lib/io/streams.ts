// An array's raw bytes as Node streams.
import { Readable, Writable } from 'node:stream';
import type { Range } from '../array/options';
import type { VirtualMultiArray } from '../array/virtual-multi-array';
import { checkOptions, checkRange, type Span } from '../checks';
import { allocateBytes } from '../codec/memory';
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
    await array.readAsync(next, records.length, records);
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

  async function take(chunk: Uint8Array): Promise<void> {
    if (received + chunk.length > count * size) {
      const message = `The stream has more than the ${count * size} bytes that the range holds`;
      throw codedError('ERR_VMA_OUT_OF_RANGE', message);
    }
    const held = received % size;
    const head = held === 0 ? 0 : Math.min(size - held, chunk.length);
    const tail = chunk.length - ((chunk.length - head) % size);
    const index = start + Math.ceil(received / size);
    received += chunk.length;

    partial.set(chunk.subarray(0, head), held);
    if (held + head === size) await array.writeAsync(index - 1, new Records(codec, partial));
    if (tail > head) await array.writeAsync(index, new Records(codec, chunk.subarray(head, tail)));
    partial.set(chunk.subarray(tail));
  }

  return new Writable({
    highWaterMark: CHUNK_BYTES,
    writev(entries, done) {
      const chunks: Buffer[] = entries.map(({ chunk }) => chunk);
      take(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks)).then(() => done(), done);
    },
    final(done) {
      const held = received % size;
      const message = `The stream ended ${held} bytes into an element of ${size} bytes`;
      done(held === 0 ? null : codedError('ERR_VMA_OUT_OF_RANGE', message));
    },
  });
}

function spanOf<T>(array: VirtualMultiArray<T>, range: Range | undefined): Span {
  checkArray(array);
  return checkRange(checkOptions('range', range, ['start', 'count']), array.length);
}

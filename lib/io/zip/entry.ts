import type { Readable } from 'node:stream';
import type * as Crc32 from 'crc-32';
import { Input } from '../input-file';
import { blaming, malformed } from '../refusals';

/**
 * The unpacked bytes of one entry of an archive. Each read must begin where the one before it ends,
 * and may be asked for before that is done. The read that reaches the end checks the checksum.
 */
export class EntryInput extends Input implements Disposable {
  readonly #stream: Readable;
  readonly #pieces: AsyncIterator<Uint8Array>;
  readonly #signal: AbortSignal | undefined;
  readonly #expectedCrc: number;
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- Few programs need it.
  readonly #crc32: typeof Crc32 = require('crc-32');
  #crc = 0;
  #rest: Uint8Array = new Uint8Array(0);
  #position = 0;
  #lastRead = Promise.resolve();

  constructor(
    stream: Readable,
    { size, crc32 }: { size: number; crc32: number },
    signal: AbortSignal | undefined,
  ) {
    super(size);
    // A failure comes out of the next read, also if it happens before the first.
    this.#stream = stream.on('error', () => {});
    this.#pieces = stream[Symbol.asyncIterator]();
    this.#expectedCrc = crc32;
    this.#signal = signal;
  }

  readInto(target: Uint8Array, position: number): Promise<void> {
    if (position !== this.#position) throw new Error('An entry is read from start to end');
    this.#position += target.length;
    const isLast = this.#position === this.size;
    this.#lastRead = this.#lastRead.then(async () => {
      await blaming('zip archive', () => this.#fill(target));
      if (isLast && this.#crc >>> 0 !== this.#expectedCrc) {
        throw malformed('the zip archive is damaged: a checksum is wrong');
      }
    });
    return this.#lastRead;
  }

  [Symbol.dispose](): void {
    this.#stream.destroy();
  }

  async #fill(target: Uint8Array): Promise<void> {
    for (let done = 0; done < target.length;) {
      this.#signal?.throwIfAborted();
      if (this.#rest.length === 0) {
        const piece = await this.#pieces.next();
        if (piece.done) throw malformed('the zip archive is damaged: an entry is too short');
        this.#rest = piece.value;
      }
      const taken = this.#rest.subarray(0, target.length - done);
      target.set(taken, done);
      this.#crc = this.#crc32.buf(taken, this.#crc);
      this.#rest = this.#rest.subarray(taken.length);
      done += taken.length;
    }
  }
}

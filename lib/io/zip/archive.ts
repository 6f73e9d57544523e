// A zip archive, read with yauzl.
import { Readable } from 'node:stream';
import type * as Yauzl from 'yauzl';
import { describe } from '../../errors';
import type { InputFile } from '../input-file';
import { blaming, malformed, unsupported } from '../refusals';
import { runsOf } from '../strided';
import { EntryInput } from './entry';

const STORED = 0;
/** Deflate cannot shrink data further than this. */
const MAX_RATIO = 1032;
const READ_BYTES = 2 ** 20;

export class Archive {
  readonly #zip: Yauzl.ZipFile;
  readonly #entries: ReadonlyMap<string, Yauzl.Entry>;
  readonly #signal: AbortSignal | undefined;

  private constructor(zip: Yauzl.ZipFile, entries: Yauzl.Entry[], signal: AbortSignal | undefined) {
    this.#zip = zip;
    this.#entries = new Map(entries.map((entry) => [entry.fileName, entry]));
    this.#signal = signal;
  }

  /** It can be used for as long as the file is open. */
  static open(file: InputFile, signal?: AbortSignal): Promise<Archive> {
    return blaming('zip archive', async () => {
      // eslint-disable-next-line @typescript-eslint/no-require-imports -- Few programs need it.
      const yauzl: typeof Yauzl = require('yauzl');
      const reader = new (class extends yauzl.RandomAccessReader {
        override _readStreamForRange(start: number, end: number): Readable {
          return Readable.from(piecesOf(file, start, end), { objectMode: false });
        }
      })();
      const zip = await yauzl.fromRandomAccessReaderPromise(reader, file.size, {
        autoClose: false,
      });
      const entries = [];
      for await (const entry of zip.eachEntry()) entries.push(entry);
      return new Archive(zip, entries, signal);
    });
  }

  get names(): string[] {
    return [...this.#entries.keys()];
  }

  async read(name: string): Promise<EntryInput> {
    const entry = this.#entries.get(name) as Yauzl.Entry;
    const { compressedSize, uncompressedSize: size, compressionMethod, crc32 } = entry;
    if (!entry.canDecodeFileData()) {
      const cause = `${describe(name)} is encrypted, or compressed by another method than deflate`;
      throw unsupported(`${cause}: unpack the archive first`);
    }
    if (size > compressedSize * (compressionMethod === STORED ? 1 : MAX_RATIO)) {
      throw malformed(`${describe(name)} cannot hold the ${size} bytes that the archive says`);
    }
    const stream = await blaming('zip archive', () => this.#zip.openReadStreamPromise(entry));
    return new EntryInput(stream, { size, crc32 }, this.#signal);
  }
}

async function* piecesOf(file: InputFile, start: number, end: number): AsyncGenerator<Buffer> {
  for (const [first, length] of runsOf(end - start, READ_BYTES)) {
    yield await file.read('the archive', start + first, length);
  }
}

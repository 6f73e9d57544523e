import { constants, type FileHandle, open } from 'node:fs/promises';
import { allocateBytes } from '../codec/memory';
import { viaDuckDb } from './duckdb-line';
import { absolutePath } from './paths';
import { malformed, naming, unsupported } from './refusals';

/** A read cannot be interrupted, so this bounds how long an abort waits. */
const MAX_READ_BYTES = 16 * 2 ** 20;

/** Bytes that are read by position. Every read is whole, or throws. */
export abstract class Input {
  readonly size: number;

  constructor(size: number) {
    this.size = size;
  }

  abstract readInto(target: Uint8Array, position: number): Promise<void>;

  /** Refuses a file that ends before the end of `what`. */
  require(what: string, end: number): void {
    if (end <= this.size) return;
    throw malformed(`the file is too short: it has ${this.size} bytes, and ${what} needs ${end}`);
  }

  async read(what: string, position: number, length: number): Promise<Buffer> {
    if (position < 0 || length < 0) throw malformed(`${what} has a negative position or length`);
    this.require(what, position + length);
    const bytes = Buffer.from(allocateBytes(length).buffer);
    await this.readInto(bytes, position);
    return bytes;
  }
}

export class InputFile extends Input {
  readonly #handle: FileHandle;
  readonly #signal: AbortSignal | undefined;
  /** As the caller spelled it. */
  readonly path: string;

  constructor(path: string, handle: FileHandle, size: number, signal: AbortSignal | undefined) {
    super(size);
    this.path = path;
    this.#signal = signal;
    this.#handle = handle;
  }

  /** For a library that reads the file itself. It must not close it. */
  get fd(): number {
    return this.#handle.fd;
  }

  /**
   * Opens a file for as long as `load` takes, and names it in the refusals. Once `signal` aborts,
   * every read throws, and the load rejects with the signal's reason.
   */
  static async open<R>(
    path: string,
    signal: AbortSignal | undefined,
    load: (file: InputFile) => Promise<R>,
  ): Promise<R> {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const handle = await open(absolutePath(path), constants.O_RDONLY | (constants.O_NONBLOCK ?? 0));
    try {
      return await naming(path, async () => {
        const stats = await handle.stat();
        if (stats.isDirectory()) {
          const cause = 'it is a folder, not a regular file';
          throw unsupported(`${cause}. If it holds Parquet files, ${viaDuckDb('parquet', path)}`);
        }
        if (!stats.isFile()) throw unsupported('it is not a regular file');
        return load(new InputFile(path, handle, stats.size, signal));
      });
    } catch (error) {
      signal?.throwIfAborted(); // A parser may have taken the reason for damage, and wrapped it.
      throw error;
    } finally {
      await handle.close();
    }
  }

  async readInto(target: Uint8Array, position: number): Promise<void> {
    for (let done = 0; done < target.length;) {
      this.#signal?.throwIfAborted();
      const length = Math.min(target.length - done, MAX_READ_BYTES);
      const { bytesRead } = await this.#handle.read(target, done, length, position + done);
      if (bytesRead === 0) throw malformed('the file became too short while it was being read');
      done += bytesRead;
    }
  }
}

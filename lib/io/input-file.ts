import { constants, type FileHandle, open } from 'node:fs/promises';
import { allocateBytes } from '../codec/memory';
import { malformed, naming, unsupported } from './refusals';

/** Node takes a read's length as a 32-bit integer. */
const MAX_READ_BYTES = 2 ** 30;

/** A file that is read by position. Every read is whole, or throws. */
export class InputFile {
  readonly #handle: FileHandle;
  readonly size: number;

  private constructor(handle: FileHandle, size: number) {
    this.#handle = handle;
    this.size = size;
  }

  /** Opens a file for as long as `load` takes, and names it in the refusals. */
  static open<R>(path: string, load: (file: InputFile) => Promise<R>): Promise<R> {
    return naming(path, async () => {
      // Without O_NONBLOCK, opening a named pipe would wait for a writer.
      const handle = await open(path, constants.O_RDONLY | (constants.O_NONBLOCK ?? 0));
      try {
        const stats = await handle.stat();
        if (!stats.isFile()) throw unsupported('it is not a regular file');
        return await load(new InputFile(handle, stats.size));
      } finally {
        await handle.close();
      }
    });
  }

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

  async readInto(target: Uint8Array, position: number): Promise<void> {
    for (let done = 0; done < target.length;) {
      const length = Math.min(target.length - done, MAX_READ_BYTES);
      const { bytesRead } = await this.#handle.read(target, done, length, position + done);
      if (bytesRead === 0) throw malformed('the file became too short while it was being read');
      done += bytesRead;
    }
  }
}

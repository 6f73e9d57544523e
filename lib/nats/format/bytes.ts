// Reading and writing a message from its start to its end. Numbers are little-endian.
import { randomBytes } from 'node:crypto';
import { codedError } from '../../errors';
import { FORMAT, MAX_MESSAGE_BYTES, type Schema } from '../schema';

/** Of a client's or a cursor's id. */
export const ID_BYTES = 16;
/** The format and the signature. */
export const PREFIX_BYTES = 12;

/** In hexadecimal, which is safe in a subject. */
export function newId(): string {
  return randomBytes(ID_BYTES).toString('hex');
}

export function malformed(problem: string): Error {
  return codedError('ERR_VMA_INVALID_ARG', `The message is refused: ${problem}`);
}

export class MessageWriter {
  /** Every byte must be written. */
  readonly message: Buffer;
  #at = 0;

  /** `size` is that of all which follows the prefix. */
  constructor(
    { signature }: Schema,
    size: number,
    allocate: (size: number) => Buffer = Buffer.allocUnsafe,
  ) {
    this.message = allocate(PREFIX_BYTES + size);
    this.u32(FORMAT).bytes(signature);
  }

  u32(value: number): this {
    this.#at = this.message.writeUInt32LE(value, this.#at);
    return this;
  }

  u64(value: number): this {
    return this.u32(value % 2 ** 32).u32(Math.floor(value / 2 ** 32));
  }

  id(id: string): this {
    this.#at += this.message.write(id, this.#at, 'hex');
    return this;
  }

  bytes(bytes: Uint8Array): this {
    this.message.set(bytes, this.#at);
    this.#at += bytes.length;
    return this;
  }
}

/** Throws for a message that is another table's, or that ends too soon. */
export class MessageReader {
  readonly #message: Buffer;
  #at = 0;

  constructor({ signature }: Schema, message: Uint8Array) {
    this.#message = Buffer.from(message.buffer, message.byteOffset, message.length);
    if (message.length > MAX_MESSAGE_BYTES) throw malformed('it is longer than 1 MiB');
    const format = this.u32();
    if (format !== FORMAT) throw malformed(`it has format ${format}, and not ${FORMAT}`);
    if (!signature.equals(this.bytes(signature.length))) {
      throw malformed('it is for a table with another codec, key or number of shards');
    }
  }

  get isAtEnd(): boolean {
    return this.#at === this.#message.length;
  }

  u32(): number {
    return this.#message.readUInt32LE(this.#skip(4));
  }

  u64(): number {
    const value = this.u32() + this.u32() * 2 ** 32;
    if (!Number.isSafeInteger(value)) throw malformed('it has a number past 2^53');
    return value;
  }

  /** One of `choices`, by its position. */
  choice<C>(choices: readonly C[]): C {
    const position = this.u32();
    if (position >= choices.length) throw malformed(`it has the unknown kind ${position}`);
    return choices[position];
  }

  id(): string {
    return this.#message.toString('hex', this.#skip(ID_BYTES), this.#at);
  }

  /** Not a copy. */
  bytes(size: number): Uint8Array {
    const { buffer, byteOffset } = this.#message;
    return new Uint8Array(buffer, byteOffset + this.#skip(size), size);
  }

  rest(): Uint8Array {
    return this.bytes(this.#message.length - this.#at);
  }

  #skip(size: number): number {
    const start = this.#at;
    if (size > this.#message.length - start) throw malformed('it ends too soon');
    this.#at += size;
    return start;
  }
}

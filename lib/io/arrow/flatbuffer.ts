/** A FlatBuffers table. A read outside the buffer throws a RangeError. */
export class Table {
  readonly #bytes: Buffer;
  readonly #start: number;

  /** `pointer` is the position of the offset that leads to it. */
  constructor(bytes: Buffer, pointer = 0) {
    this.#bytes = bytes;
    this.#start = pointer + bytes.readUInt32LE(pointer);
  }

  integer(field: number, width: 1 | 2 | 8): number {
    const at = this.#find(field);
    if (at === undefined) return 0;
    return width === 8 ? Number(this.#bytes.readBigInt64LE(at)) : this.#bytes.readIntLE(at, width);
  }

  table(field: number): Table | undefined {
    const at = this.#find(field);
    return at === undefined ? undefined : new Table(this.#bytes, at);
  }

  /** The positions of a list's items, which must all lie within the buffer. */
  list(field: number, itemBytes: number): number[] {
    const at = this.#find(field);
    if (at === undefined) return [];
    const start = at + this.#bytes.readUInt32LE(at) + 4;
    const length = this.#bytes.readUInt32LE(start - 4);
    if (start + length * itemBytes > this.#bytes.length) throw new RangeError('A list is too long');
    return Array.from({ length }, (_, item) => start + item * itemBytes);
  }

  tables(field: number): Table[] {
    return this.list(field, 4).map((at) => new Table(this.#bytes, at));
  }

  /** The 64-bit integer with which each of a list's structs begins. */
  firstWords(field: number, structBytes: number): number[] {
    return this.list(field, structBytes).map((at) => Number(this.#bytes.readBigInt64LE(at)));
  }

  #find(field: number): number | undefined {
    const directory = this.#start - this.#bytes.readInt32LE(this.#start);
    const entry = 4 + 2 * field;
    if (entry >= this.#bytes.readUInt16LE(directory)) return undefined;
    const offset = this.#bytes.readUInt16LE(directory + entry);
    return offset === 0 ? undefined : this.#start + offset;
  }
}

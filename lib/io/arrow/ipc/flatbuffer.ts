/** A FlatBuffers table. A read outside the buffer throws a RangeError. */
export class Table {
  readonly #bytes: Buffer;
  /** The table's position in the buffer. */
  readonly start: number;

  /** `pointer` is the position of the offset that leads to it. */
  constructor(bytes: Buffer, pointer = 0) {
    this.#bytes = bytes;
    this.start = pointer + bytes.readUInt32LE(pointer);
  }

  integer(field: number, width: 1 | 2 | 4 | 8): number {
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

  /** One of the 64-bit integers in each of a list's structs. */
  words(field: number, structBytes: number, word = 0): number[] {
    return this.list(field, structBytes).map((at) =>
      Number(this.#bytes.readBigInt64LE(at + 8 * word)),
    );
  }

  text(field: number): string {
    const at = this.#find(field);
    if (at === undefined) return '';
    const start = at + this.#bytes.readUInt32LE(at) + 4;
    return this.#bytes.toString('utf8', start, start + this.#bytes.readUInt32LE(start - 4));
  }

  /** Changes one of the 64-bit integers in each of a list's structs. */
  setWords(field: number, structBytes: number, word: number, values: readonly number[]): void {
    for (const [item, at] of this.list(field, structBytes).entries()) {
      this.#bytes.writeBigInt64LE(BigInt(values[item]), at + 8 * word);
    }
  }

  /** Changes a 64-bit field. One that was left out stays zero. */
  setInteger(field: number, value: number): void {
    const at = this.#find(field);
    if (at !== undefined) this.#bytes.writeBigInt64LE(BigInt(value), at);
  }

  /** Takes out a field that is there. */
  remove(field: number): void {
    const directory = this.start - this.#bytes.readInt32LE(this.start);
    this.#bytes.writeUInt16LE(0, directory + 4 + 2 * field);
  }

  #find(field: number): number | undefined {
    const directory = this.start - this.#bytes.readInt32LE(this.start);
    const entry = 4 + 2 * field;
    if (entry >= this.#bytes.readUInt16LE(directory)) return undefined;
    const offset = this.#bytes.readUInt16LE(directory + entry);
    return offset === 0 ? undefined : this.start + offset;
  }
}

import { inspect, type InspectOptions } from 'node:util';
import { checkIndex, checkInteger, resolveIndex } from '../checks';
import { markAsOurs } from '../copies';
import { codedError, invalidArgument, outOfRange } from '../errors';
import { checkCodec, type Codec } from './codec';
import { decoderOf } from './decoder';
import { sameLayout } from './layout';
import { allocateBytes, bytesOf, detached, joinBytes, viewOf } from './memory';
import { within } from './misfit';
import { mismatchOf } from './describe/outline';
import { type At, type Field, type Path, resolvePath } from './path';
import { type Storer, storerOf, writerOf } from './store';

/** The right to use some memory, shared by a Records and all that is taken from it. */
interface Lease {
  /** Once the memory may no longer be used, the message that says why. */
  revoked: string | undefined;
  /** Keeps the first Records reachable, since its memory may be reused once it is collected. */
  readonly owner: object;
}

/** How many elements `console.log` shows. */
const INSPECTED = 10;

/** The lease of a genuine Records. Set by the class, which alone can see it. */
let leaseOf: (value: unknown) => Lease | undefined;

/**
 * Elements packed in host memory. Every bulk call takes and gives these.
 *
 * @example
 * const points = Records.from(struct({ x: f32, y: f32 }), [{ x: 1, y: 2 }, { x: 3, y: 4 }]);
 * points.field('y').get(1); // 4
 * points.as(Float32Array); // Float32Array [1, 2, 3, 4]
 */
export class Records<T> implements Iterable<T> {
  readonly #codec: Codec<T>;
  readonly #size: number;
  readonly #length: number;
  readonly #bytes: Uint8Array;
  readonly #view: DataView;
  readonly #read: Codec<T>['decode'];
  readonly #store: Storer<T>;
  readonly #locate = (index: number): number => this.#offsetOf(index);
  #lease: Lease = { revoked: undefined, owner: this };

  /** Makes that many zeroed elements, or views existing memory without copying it. */
  constructor(codec: Codec<T>, lengthOrMemory: number | ArrayBufferView) {
    this.#codec = checkCodec('codec', codec);
    this.#size = codec.size;
    this.#bytes = memoryFor(this.#size, lengthOrMemory);
    this.#length = this.#bytes.length / this.#size;
    this.#view = viewOf(this.#bytes);
    this.#read = decoderOf(codec);
    this.#store = storerOf(codec);
  }

  /** Encodes the values into new memory. */
  static from<T>(codec: Codec<T>, values: Iterable<T>): Records<T> {
    checkCodec('codec', codec);
    if (typeof values?.[Symbol.iterator] !== 'function') {
      throw invalidArgument('values', 'an iterable', values);
    }
    if (ArrayBuffer.isView(values)) bytesOf('values', values); // Throws if they were transferred.
    const bytes = Array.isArray(values)
      ? encodeAll('values', codec, values)
      : encodeEach('values', codec, values);
    return new Records(codec, bytes);
  }

  get codec(): Codec<T> {
    return this.#codec;
  }

  get length(): number {
    return this.#length;
  }

  /** The elements' memory itself, not a copy. */
  get bytes(): Uint8Array {
    this.#checkLive();
    return this.#bytes;
  }

  /** A copy of one element. */
  get(index: number): T {
    return this.#read(this.#view, this.#offsetOf(index));
  }

  /** As an Array's: a negative index counts from the end, and one out of range gives undefined. */
  at(index: number): T | undefined {
    this.#checkLive();
    const resolved = resolveIndex(index, this.#length);
    return resolved === undefined ? undefined : this.get(resolved);
  }

  set(index: number, value: T): void {
    this.#store(this.#view, this.#locate, index, value);
  }

  /** One field of every element. Take it once, outside the loop. */
  field<P extends Path<T>>(path: P): Field<At<T, P>> {
    this.#checkLive();
    const { codec, offset } = resolvePath(this.#codec, path);
    const view = this.#view;
    const read = decoderOf(codec);
    const store = storerOf(codec);
    const locate = (index: number): number => this.#offsetOf(index) + offset;
    return {
      get: (index) => read(view, locate(index)) as At<T, P>,
      set(index, value) {
        store(view, locate, index, value);
      },
    };
  }

  /** The same memory as a typed array: `records.as(Float32Array)`. */
  as<V extends ArrayBufferView>(
    type: new (buffer: never, byteOffset: number, length: number) => V,
  ): V {
    const { buffer, byteOffset, length } = this.bytes;
    const width = widthOf(type);
    if (length % width !== 0 || byteOffset % width !== 0) {
      throw codedError(
        'ERR_VMA_OUT_OF_RANGE',
        `Cannot view ${length} bytes at byte offset ${byteOffset} as ${type.name}: ` +
          `both must be multiples of ${width}`,
      );
    }
    return new type(buffer as never, byteOffset, length / width);
  }

  /** The elements from `start` up to `end`, in the same memory. */
  subarray(start: number, end: number = this.#length): Records<T> {
    this.#checkLive();
    checkInteger('start', start, 0, this.#length);
    checkInteger('end', end, start, this.#length);
    const bytes = this.#bytes.subarray(start * this.#size, end * this.#size);
    const part = new Records(this.#codec, bytes);
    part.#lease = this.#lease;
    return part;
  }

  /** A copy of each element. */
  toArray(): T[] {
    return [...this];
  }

  [Symbol.iterator](): IterableIterator<T> {
    this.#checkLive();
    let index = 0;
    return {
      next: () => {
        if (index < this.#length) return { done: false, value: this.get(index++) };
        this.#checkLive();
        return { done: true, value: undefined };
      },
      [Symbol.iterator]() {
        return this;
      },
    };
  }

  /** @internal */
  [inspect.custom](_depth: number, options: InspectOptions): string {
    const title = `Records(${this.#length})`;
    if (this.#lease.revoked !== undefined || this.#isDetached()) return `${title} <closed>`;
    const first = [...this.subarray(0, Math.min(this.#length, INSPECTED))];
    const rest = this.#length - first.length;
    return `${title} ${inspect(first, options)}${rest > 0 ? ` and ${rest} more` : ''}`;
  }

  #offsetOf(index: number): number {
    const isValid = Number.isInteger(index) && index >= 0 && index < this.#length;
    if (!isValid || this.#lease.revoked !== undefined || this.#bytes.length === 0) {
      this.#refuse(index);
    }
    return index * this.#size;
  }

  #refuse(index: number): void {
    this.#checkLive();
    checkIndex('index', index, this.#length);
  }

  #checkLive(): void {
    if (this.#lease.revoked !== undefined) throw codedError('ERR_VMA_CLOSED', this.#lease.revoked);
    if (this.#isDetached()) throw detached('these Records');
  }

  #isDetached(): boolean {
    return this.#bytes.length !== this.#length * this.#size;
  }

  static {
    markAsOurs(this.prototype);
    leaseOf = (value) =>
      typeof value === 'object' && value !== null && #lease in value ? value.#lease : undefined;
  }
}

export function isRecords(value: unknown): value is Records<unknown> {
  return leaseOf(value) !== undefined;
}

/** Accepts a Records that is still usable and has the layout of `codec`. */
export function checkRecords<T>(name: string, value: unknown, codec: Codec<T>): Records<T> {
  if (!isRecords(value)) throw invalidArgument(name, 'Records', value);
  void value.bytes; // Throws if they were revoked or detached.
  if (!sameLayout(value.codec, codec)) {
    throw codedError(
      'ERR_VMA_INVALID_ARG',
      `Expected Records of the same codec for ${name}: ${mismatchOf(value.codec, codec)}`,
    );
  }
  return value as Records<T>;
}

/** Records over lent memory. After `revoke`, they and all taken from them throw `why`. */
export function revocableRecords<T>(
  codec: Codec<T>,
  bytes: Uint8Array,
  why: string,
): { records: Records<T>; revoke(): void } {
  const records = new Records(codec, bytes);
  const lease = leaseOf(records) as Lease;
  return {
    records,
    revoke() {
      lease.revoked = why;
    },
  };
}

/** Encodes values into new memory. An error names the position, as in `name[3].x`. */
export function encodeAll<T>(name: string, codec: Codec<T>, values: ArrayLike<T>): Uint8Array {
  const { size } = codec;
  const { length } = values;
  const bytes = allocateBytes(length * size);
  const view = viewOf(bytes);
  const write = writerOf(codec);
  let i = 0;
  try {
    for (; i < length; i++) write(view, i * size, values[i]);
  } catch (error) {
    throw within(error, `[${i}]`, name);
  }
  return bytes;
}

/** Encodes each value as it comes, since a generator may hand out one object again and again. */
export function encodeEach<T>(name: string, codec: Codec<T>, values: Iterable<T>): Uint8Array {
  const { size } = codec;
  const write = writerOf(codec);
  let bytes = allocateBytes(size);
  let view = viewOf(bytes);
  let used = 0;
  for (const value of values) {
    if (used === bytes.length) {
      const larger = allocateBytes(used * 2);
      larger.set(bytes);
      bytes = larger;
      view = viewOf(bytes);
    }
    try {
      write(view, used, value);
    } catch (error) {
      throw within(error, `[${used / size}]`, name);
    }
    used += size;
  }
  return used === bytes.length ? bytes : joinBytes([bytes.subarray(0, used)]);
}

function memoryFor(size: number, lengthOrMemory: unknown): Uint8Array {
  if (typeof lengthOrMemory === 'number') {
    const most = Math.floor(Number.MAX_SAFE_INTEGER / size);
    return allocateBytes(checkInteger('length', lengthOrMemory, 0, most) * size);
  }
  if (!ArrayBuffer.isView(lengthOrMemory)) {
    const expected = 'a length, a typed array, a Buffer or a DataView';
    throw invalidArgument('lengthOrMemory', expected, lengthOrMemory);
  }
  const bytes = bytesOf('lengthOrMemory', lengthOrMemory);
  if (bytes.length % size !== 0) {
    throw outOfRange('lengthOrMemory.byteLength', `a multiple of ${size}`, bytes.length);
  }
  return bytes;
}

/** The bytes in one item of a typed array's class; 1 for DataView. */
function widthOf(type: unknown): number {
  if (typeof type === 'function') {
    if ('BYTES_PER_ELEMENT' in type) return type.BYTES_PER_ELEMENT as number;
    if (type.name === 'DataView') return 1;
  }
  throw invalidArgument('type', 'a typed array class, such as Float32Array', type);
}

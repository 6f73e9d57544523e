// The start of a .npy file: a magic string, a version, a length, and a Python dict.
import { isAscii, isUtf8 } from 'node:buffer';
import { type Layout, structOfNullable } from '../../codec/layout';
import { roundUp } from '../../util/round-up';
import type { Input } from '../input-file';
import { malformed, unsupported } from '../refusals';
import { type Dtype, parseDtype, parseShape, TYPE_CODES } from './dtype';
import { parseLiteral, quote, Tuple } from './literal';

export interface Header {
  readonly dtype: Dtype;
  readonly shape: readonly number[];
  readonly fortranOrder: boolean;
}

const MAGIC = Buffer.from('\x93NUMPY', 'latin1');
const MAX_HEADER_BYTES = 2 ** 20;
/** The data starts at a multiple of this. */
const DATA_ALIGNMENT = 64;

export async function readHeader(file: Input): Promise<Header & { dataStart: number }> {
  const start = await file.read('the header', 0, Math.min(file.size, 8));
  if (!MAGIC.subarray(0, start.length).equals(start.subarray(0, MAGIC.length))) {
    throw malformed('it is not a .npy file: it does not begin with \\x93NUMPY');
  }
  file.require('the header', 8);
  const [major, minor] = start.subarray(MAGIC.length);
  if (major < 1 || major > 3 || minor !== 0) {
    throw malformed(`it has format version ${major}.${minor}; the known ones are 1.0 to 3.0`);
  }
  const width = major === 1 ? 2 : 4;
  const length = (await file.read('the header', 8, width)).readUIntLE(0, width);
  if (length > MAX_HEADER_BYTES) {
    throw malformed(`its header takes ${length} bytes, which is past the limit of 1 MiB`);
  }
  const text = await file.read('the header', 8 + width, length);
  if (major === 3 && !isUtf8(text)) throw malformed('the header is not valid UTF-8');
  const header = parseHeader(text.toString(major === 3 ? 'utf8' : 'latin1'));
  return { ...header, dataStart: 8 + width + length };
}

export function parseHeader(text: string): Header {
  const dict = parseLiteral(text);
  const [descr, fortranOrder, shape] = ['descr', 'fortran_order', 'shape'].map((key) => {
    const value = dict instanceof Map ? dict.get(key) : undefined;
    if (value === undefined) throw malformed(`the header has no '${key}'`);
    return value;
  });
  if (typeof fortranOrder !== 'boolean') throw malformed("'fortran_order' is not True or False");
  if (!(shape instanceof Tuple)) throw malformed("the header's 'shape' is not a tuple");
  return { dtype: parseDtype(descr), shape: parseShape(shape), fortranOrder };
}

/** The header for `count` elements, in the oldest version of the format that can hold it. */
export function encodeHeader(layout: Layout, count: number): Buffer {
  const { descr, shape } = describeLayout(layout);
  const dict = Buffer.from(
    `{'descr': ${descr}, 'fortran_order': False, 'shape': ${tuple([count, ...shape])}, }`,
  );
  const isShort = dict.length + DATA_ALIGNMENT < 2 ** 16;
  const major = isAscii(dict) ? (isShort ? 1 : 2) : 3;
  const width = major === 1 ? 2 : 4;
  const header = Buffer.alloc(roundUp(8 + width + dict.length + 1, DATA_ALIGNMENT), ' ');
  checkHeaderSize(header.length);
  header.set([...MAGIC, major, 0]);
  header.writeUIntLE(header.length - 8 - width, 8, width);
  header.set(dict, 8 + width);
  header.write('\n', header.length - 1);
  return header;
}

function describeLayout(layout: Layout): { descr: string; shape: number[] } {
  switch (layout.kind) {
    case 'scalar':
      return { descr: `'${layout.size === 1 ? '|' : '<'}${typeCodeOf(layout)}'`, shape: [] };
    case 'enum':
      throw new Error('An enum is saved as text');
    case 'nullable':
      return describeLayout(structOfNullable(layout));
    case 'utf8':
      return { descr: `'|S${layout.size}'`, shape: [] };
    case 'bytes':
      return { descr: `'|V${layout.size}'`, shape: [] };
    case 'array': {
      const { descr, shape } = describeLayout(layout.element);
      return { descr, shape: [layout.length, ...shape] };
    }
    case 'struct':
      return { descr: describeFields(layout), shape: [] };
  }
}

/** NumPy's times have 64 bits and no zone, and none is a time of day. */
function typeCodeOf({ name, time }: Layout & { kind: 'scalar' }): string {
  if (name !== 'i64' || !time || time.type === 'time') return TYPE_CODES[name];
  return `${time.type === 'duration' ? 'm' : 'M'}8[${time.unit}]`;
}

function describeFields({ fields, size }: Layout & { kind: 'struct' }): string {
  let text = '';
  let end = 0;
  const add = (...parts: string[]): void => {
    text += `${text === '' ? '' : ', '}(${parts.join(', ')})`;
    checkHeaderSize(text.length); // Structs that share their members can double at every level.
  };
  const padTo = (offset: number): void => {
    if (offset > end) add("''", `'|V${offset - end}'`);
  };
  for (const { name, offset, layout } of fields) {
    padTo(offset);
    const { descr, shape } = describeLayout(layout);
    add(quote(name), descr, ...(shape.length > 0 ? [tuple(shape)] : []));
    end = offset + layout.size;
  }
  padTo(size);
  return `[${text}]`;
}

function tuple(items: readonly number[]): string {
  return items.length === 1 ? `(${items[0]},)` : `(${items.join(', ')})`;
}

function checkHeaderSize(size: number): void {
  if (size > MAX_HEADER_BYTES) throw unsupported('This codec needs a .npy header of over 1 MiB');
}

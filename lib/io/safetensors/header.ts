// The start of a safetensors file: a length, and JSON that says where each tensor lies after it.
import type { ScalarName } from '../../codec/layout';
import { scalarNamed } from '../../codec/scalars';
import { describe } from '../../errors';
import type { Input } from '../input-file';
import { type Dtype, parseShape, shaped } from '../npy/dtype';
import { Tuple } from '../npy/literal';
import { type Rows, rowsOf } from '../npy/rows';
import { malformed, unsupported } from '../refusals';

/** The format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;
const METADATA = '__metadata__';
const SCALARS = /^(BOOL|[IU](8|16|32|64)|F(16|32|64))$/;

/** Each tensor's rows by its name, as a function that may refuse that one tensor. */
export async function readTensors(file: Input): Promise<Map<string, () => Rows>> {
  const length = Number((await file.read('the header', 0, 8)).readBigUInt64LE(0));
  if (length > MAX_HEADER_BYTES) {
    throw malformed('it is not a safetensors file: it does not begin with the length of a header');
  }
  const header = parseObject((await file.read('the header', 8, length)).toString());
  const names = Object.keys(header).filter((name) => name !== METADATA);
  return new Map(names.map((name) => [name, () => rowsAt(file, 8 + length, name, header[name])]));
}

function parseObject(text: string): Record<string, unknown> {
  try {
    if (text.startsWith('{')) return JSON.parse(text);
  } catch (error) {
    throw malformed(`its header is damaged: ${(error as Error).message}`);
  }
  throw malformed('it is not a safetensors file: its header is no JSON object');
}

function rowsAt(file: Input, dataStart: number, name: string, entry: unknown): Rows {
  const place = `the tensor ${describe(name)}`;
  const { dtype: type, shape: lengths, data_offsets: offsets } = Object(entry);
  if (typeof type !== 'string' || !Array.isArray(lengths) || !Array.isArray(offsets)) {
    throw malformed(`the header gives no type, shape and offsets for ${place}`);
  }
  const dtype = dtypeOf(type, place);
  const shape = parseShape(new Tuple(lengths));
  const [begin, end] = offsets;
  if (!Number.isSafeInteger(begin) || begin < 0 || end !== begin + shaped(dtype, shape).size) {
    throw malformed(`the offsets of ${place} don't agree with its type and shape`);
  }
  return rowsOf(file, { dtype, shape, fortranOrder: false, dataStart: dataStart + begin });
}

function dtypeOf(type: string, place: string): Dtype {
  if (type === 'BF16') return { kind: 'bf16', size: 2 };
  if (!SCALARS.test(type)) {
    const cause = `${place} has the type ${describe(type)}, which no codec holds`;
    throw unsupported(`${cause}: save it as F16, BF16 or F32`);
  }
  const name = type.toLowerCase() as ScalarName;
  return { kind: 'scalar', name, size: scalarNamed(name).size, bigEndian: false };
}

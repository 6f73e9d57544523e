// Conditions, options and results as JSON. What JSON lacks is an array whose first item names its
// type; so is a list, which keeps users' data from being taken for such a name.
import { bytesOf, kindOf } from '../../codec/memory';
import { codedError, invalidArgument } from '../../errors';
import { malformed } from './bytes';

/** Enough for the deepest condition, where each `$or` takes two levels. */
const MAX_DEPTH = 160;
/** Past every double, so it compares with any field as a longer one would. */
const BIGINT = /^-?\d{1,400}$/;
const ODD_NUMBERS = ['NaN', 'Infinity', '-Infinity', '-0'];

export function encodeValue(value: unknown): Buffer {
  return Buffer.from(JSON.stringify(toJson(value, 0)));
}

export function decodeValue(bytes: Uint8Array): unknown {
  let json: unknown;
  try {
    json = JSON.parse(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString());
  } catch {
    throw malformed('its text is not JSON');
  }
  return fromJson(json, 0);
}

function toJson(value: unknown, depth: number): unknown {
  if (depth > MAX_DEPTH) {
    throw codedError('ERR_VMA_OUT_OF_RANGE', `An argument nests at most ${MAX_DEPTH} deep`);
  }
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
  if (value === undefined) return ['undefined'];
  if (Object.is(value, -0)) return ['number', '-0'];
  if (typeof value === 'number') return Number.isFinite(value) ? value : ['number', String(value)];
  if (typeof value === 'bigint' && BIGINT.test(String(value))) return ['bigint', String(value)];
  if (Array.isArray(value)) return ['list', ...Array.from(value, (it) => toJson(it, depth + 1))];
  if (kindOf(value) === 'Uint8Array') return ['bytes', base64Of(value as Uint8Array)];
  if (kindOf(value) === 'Float32Array') return ['floats', base64Of(value as Float32Array)];
  if (!isPlainObject(value)) throw invalidArgument("a remote table's call", 'plain data', value);
  return mapValues(value, (it) => toJson(it, depth + 1));
}

function fromJson(json: unknown, depth: number): unknown {
  if (depth > MAX_DEPTH) throw malformed(`it nests over ${MAX_DEPTH} deep`);
  if (typeof json !== 'object' || json === null) return json;
  if (!Array.isArray(json)) return mapValues(json, (it) => fromJson(it, depth + 1));
  const [type, text] = json as unknown[];
  if (type === 'list') return json.slice(1).map((it) => fromJson(it, depth + 1));
  if (type === 'undefined') return undefined;
  if (typeof text === 'string') {
    if (type === 'number' && ODD_NUMBERS.includes(text)) return Number(text);
    if (type === 'bigint' && BIGINT.test(text)) return BigInt(text);
    const bytes = new Uint8Array(Buffer.from(text, 'base64'));
    if (type === 'bytes') return bytes;
    if (type === 'floats' && bytes.length % 4 === 0) return new Float32Array(bytes.buffer);
  }
  throw malformed('it has a value of no known type');
}

/** `fromEntries` makes `__proto__` a key like any other. */
function mapValues(object: object, map: (value: unknown) => unknown): object {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value)]));
}

function base64Of(view: ArrayBufferView): string {
  return Buffer.from(bytesOf('an argument', view)).toString('base64');
}

function isPlainObject(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

import { checkBoolean, checkOptions } from '../../checks';
import { codedError, describe, invalidArgument } from '../../errors';
import { roundUp } from '../../util/round-up';
import { checkCodec, type Codec, type Infer } from '../codec';
import {
  checkElementSize,
  decoderFrom,
  define,
  depthAround,
  encoderFrom,
  type Member,
  shapeOf,
} from '../definition';
import { stepTo } from '../misfit';
import { type Path, resolvePath } from '../path';
import { structAccess } from './access';

/** What `struct` returns. */
export interface Struct<T> extends Codec<T> {
  /** A field's distance in bytes from the start of the struct, like C's `offsetof`. */
  offsetOf(path: Path<T>): number;
}

/**
 * Named fields in the order written, aligned and padded as a C compiler would, or with no padding
 * at all under `packed`.
 *
 * @example
 * const particle = struct({ pos: struct({ x: f32, y: f32 }), alive: bool, id: u64 });
 * particle.size; // 24
 * particle.offsetOf('pos.y'); // 4
 */
export function struct<F extends Record<string, Codec<unknown>>>(
  fields: F,
  options?: { packed?: boolean },
): Struct<{ -readonly [K in keyof F]: Infer<F[K]> }>;
export function struct(fields: object, options?: { packed?: boolean }): Codec<unknown> {
  const { packed } = checkOptions('options', options, ['packed']);
  return structOf(entriesOf(fields), checkBoolean('options.packed', packed, false));
}

/** Like `struct`, from a list, in which any names keep their order. */
export function structOf(
  fields: readonly (readonly [name: string, codec: Codec<unknown>])[],
  packed: boolean,
): Struct<unknown> {
  let end = 0;
  let alignment = 1;
  const members = fields.map(([name, codec]): Member => {
    checkCodec(`fields${stepTo(name)}`, codec);
    const boundary = packed ? 1 : codec.alignment;
    const offset = roundUp(end, boundary);
    alignment = Math.max(alignment, boundary);
    end = offset + codec.size;
    return { name, offset, codec };
  });
  checkNames(members);
  const size = checkElementSize('struct', roundUp(end, alignment));
  const depth = depthAround(members.map(({ codec }) => codec));
  const { decode: read, write, store } = structAccess(members, size);
  const codec: Struct<unknown> = {
    size,
    alignment,
    decode: decoderFrom(size, read),
    encode: encoderFrom(size, store),
    offsetOf(path) {
      if (path === undefined) throw invalidArgument('path', "a field's name", path);
      return resolvePath(codec, path).offset;
    },
  };
  return define(codec, { shape: { kind: 'struct', packed, members }, depth, read, write, store });
}

/** The fields in the order written. Refuses what an object literal silently loses or reorders. */
function entriesOf(fields: object): [string, Codec<unknown>][] {
  if (typeof fields !== 'object' || fields === null || Array.isArray(fields)) {
    throw invalidArgument('fields', 'an object of codecs', fields);
  }
  if (Object.getPrototypeOf(fields)?.decode !== undefined) {
    throw badName('__proto__', "sets the object's prototype; write it as ['__proto__']");
  }
  const [symbol] = Object.getOwnPropertySymbols(fields);
  if (symbol) throw badName(symbol, 'is not a string');
  const entries = Object.entries(fields);
  const numbered = entries.filter(([name]) => /^(0|[1-9]\d{0,9})$/.test(name));
  if (numbered.length > 0 && numbered.length < entries.length) {
    throw badName(numbered[0][0], 'is an integer, which JavaScript moves before the other names');
  }
  return entries;
}

/** Every path must lead to one field only. */
function checkNames(members: readonly Member[]): void {
  if (members.length === 0) throw invalidArgument('fields', 'at least one field', {});
  const byName = new Map<string, Codec<unknown>>();
  for (const { name, codec } of members) {
    if (name === '') throw badName(name, 'is empty');
    if (byName.has(name)) throw badName(name, 'is used twice');
    byName.set(name, codec);
  }
  for (const { name } of members) {
    for (let dot = name.indexOf('.'); dot >= 0; dot = name.indexOf('.', dot + 1)) {
      const sibling = byName.get(name.slice(0, dot));
      if (sibling && shapeOf(sibling)?.kind === 'struct') {
        throw badName(name, `reads as a path into the field ${describe(name.slice(0, dot))}`);
      }
    }
  }
}

function badName(name: string | symbol, fault: string): Error {
  return codedError('ERR_VMA_INVALID_ARG', `The field name ${describe(name)} ${fault}`);
}

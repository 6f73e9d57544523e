// What stands for a null: the `nullAs` option.
import type { Codec } from '../../../codec/codec';
import { scalarNameOf, shapeOf } from '../../../codec/definition';
import { allocateBytes, copyBytes, copyIfShared, viewOf } from '../../../codec/memory';
import { within } from '../../../codec/misfit';
import { codedError, describe, invalidArgument } from '../../../errors';
import { joinPath, unsupported } from '../../refusals';
import { columnAt } from '../types';

type Primitive = number | bigint | boolean | string;

/** One value for every column, or a value for each of some columns, by its path. */
export type NullAs = Primitive | Record<string, unknown>;

export class Nulls {
  readonly #common: Primitive | undefined;
  readonly #byPath: Map<string, unknown>;
  readonly #paths = new Set<string>();

  constructor(nullAs: unknown) {
    if (nullAs === null || Array.isArray(nullAs) || typeof nullAs === 'function') {
      throw invalidArgument('nullAs', 'a value, or an object of values by column', nullAs);
    }
    const isByPath = typeof nullAs === 'object';
    this.#common = isByPath ? undefined : (nullAs as Primitive | undefined);
    this.#byPath = new Map(isByPath ? Object.entries(snapshotOf(nullAs) as object) : []);
  }

  /** Undefined where the column's nulls stay nulls. */
  standInFor(path: string): unknown {
    return (this.#byPath.has(path) ? this.#byPath.get(path) : this.#common) ?? undefined;
  }

  /** Accepts this path as a key of `nullAs`. */
  allow(path: string): void {
    this.#paths.add(path);
  }

  /** Gives the function that writes a null's stand-in, or refuses the null. */
  replacerFor(codec: Codec<unknown>, path: string): (view: DataView, offset: number) => void {
    this.allow(path);
    let encoded: DataView | undefined;
    return (view, offset) => {
      encoded ??= this.#encode(codec, path);
      copyBytes(encoded, view, offset, codec.size);
    };
  }

  /** Call it when every column has its replacer. */
  checkNames(): void {
    const unknown = [...this.#byPath.keys()].find((path) => !this.#paths.has(path));
    if (unknown === undefined) return;
    throw codedError('ERR_VMA_INVALID_ARG', `Unknown column ${describe(unknown)} in nullAs`);
  }

  #encode(codec: Codec<unknown>, path: string): DataView {
    const bytes = allocateBytes(codec.size);
    this.#write(bytes, codec, path, this.#common);
    return viewOf(bytes);
  }

  /** A primitive that is given for a list or a struct stands for each of its scalars. */
  #write(bytes: Uint8Array, codec: Codec<unknown>, path: string, inherited: unknown): void {
    const named = this.#byPath.get(path);
    // A value for all columns is not meant for one whose codec holds nulls.
    if (shapeOf(codec)?.kind === 'nullable') {
      return encodeStandIn(viewOf(bytes), codec, path, named ?? null);
    }
    const value = named ?? inherited;
    const shape = typeof value === 'object' ? undefined : shapeOf(codec);
    if (shape?.kind === 'array') {
      if (value === undefined && scalarNameOf(shape.element)) {
        const cure = 'say with `nullAs` what stands for their items, such as 0';
        throw unsupported(`${columnAt(path)} has null lists, which no codec holds: ${cure}`);
      }
      this.#write(bytes, shape.element, path, value);
      for (let filled = shape.element.size; filled < codec.size; filled *= 2) {
        bytes.copyWithin(filled, 0, Math.min(filled, codec.size - filled));
      }
    } else if (shape?.kind === 'struct') {
      for (const { name, offset, codec: member } of shape.members) {
        this.#write(bytes.subarray(offset), member, joinPath(path, name), value);
      }
    } else {
      encodeStandIn(viewOf(bytes), codec, path, value);
    }
  }
}

function encodeStandIn(view: DataView, codec: Codec<unknown>, path: string, value: unknown): void {
  if (value === undefined) {
    const cure = 'say with `nullAs` what stands for them, or make it nullable in `codec`';
    throw unsupported(`${columnAt(path)} has nulls: ${cure}`);
  }
  const shape = shapeOf(codec);
  const name = scalarNameOf(shape?.kind === 'nullable' ? shape.value : codec);
  const needsBigint = (name === 'i64' || name === 'u64') && Number.isSafeInteger(value);
  try {
    codec.encode(view, 0, needsBigint ? BigInt(value as number) : value);
  } catch (error) {
    throw within(error, ` of ${columnAt(path)}`, 'nullAs');
  }
}

/** A stand-in is encoded at the first null. By then a lent view in it would hold other bytes. */
function snapshotOf(value: unknown, copies = new Map<object, object>()): unknown {
  if (ArrayBuffer.isView(value)) return copyIfShared(value);
  if (!Array.isArray(value) && !isPlainObject(value)) return value;
  const known = copies.get(value);
  if (known) return known;
  const copy: object = Array.isArray(value) ? [] : Object.create(null);
  copies.set(value, copy);
  for (const [key, item] of Object.entries(value)) Reflect.set(copy, key, snapshotOf(item, copies));
  return copy;
}

/** Whether it is an object literal, of any realm. */
function isPlainObject(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

// What stands for a null: the `nullAs` option.
import type { Codec } from '../../codec/codec';
import { shapeOf } from '../../codec/definition';
import { allocateBytes, copyBytes, viewOf } from '../../codec/memory';
import { within } from '../../codec/misfit';
import { i64, u64 } from '../../codec/scalars';
import { codedError, describe, invalidArgument } from '../../errors';
import { joinPath, unsupported } from '../refusals';
import { columnAt } from './types';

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
    this.#byPath = new Map(isByPath ? Object.entries(nullAs) : []);
  }

  /** Gives the function that writes a null's stand-in, or refuses the null. */
  replacerFor(codec: Codec<unknown>, path: string): (view: DataView, offset: number) => void {
    this.#paths.add(path);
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
    const view = viewOf(allocateBytes(codec.size));
    const value = this.#valueFor(codec, path, this.#common);
    try {
      codec.encode(view, 0, value);
    } catch (error) {
      throw within(error, ` of ${columnAt(path)}`, 'nullAs');
    }
    return view;
  }

  /** A primitive that is given for a list or a struct stands for each of its scalars. */
  #valueFor(codec: Codec<unknown>, path: string, inherited: unknown): unknown {
    const value = this.#byPath.get(path) ?? inherited;
    const shape = shapeOf(codec);
    if (typeof value === 'object') return value;
    if (shape?.kind === 'array') {
      return new Array(shape.length).fill(this.#valueFor(shape.element, path, value));
    }
    if (shape?.kind === 'struct') {
      return Object.fromEntries(
        shape.members.map((it) => [
          it.name,
          this.#valueFor(it.codec, joinPath(path, it.name), value),
        ]),
      );
    }
    if (value === undefined) {
      throw unsupported(`${columnAt(path)} has nulls: say with \`nullAs\` what stands for them`);
    }
    const needsBigint = (codec === i64 || codec === u64) && Number.isSafeInteger(value);
    return needsBigint ? BigInt(value as number) : value;
  }
}

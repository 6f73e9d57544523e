// The `defaults` option: values for the fields that a file lacks.
import { checkOptions } from '../../checks';
import type { Codec } from '../../codec/codec';
import { type Member, shapeOf } from '../../codec/definition';
import { allocateBytes, viewOf } from '../../codec/memory';
import { stepTo, within } from '../../codec/misfit';
import { codedError } from '../../errors';
import { joinPath } from '../refusals';
import { copyItems, type Strided, strided } from '../strided';

/** Gives `count` fields their default. */
export type Filler = (target: Strided, count: number) => void;

export class Defaults {
  /** The encoded values, by path. A struct is here only if all its fields are. */
  readonly #values = new Map<string, Uint8Array>();

  /** Checks and encodes every value now. */
  constructor(codec: Codec<unknown>, given: unknown) {
    const shape = shapeOf(codec);
    if (shape?.kind !== 'struct') {
      throw codedError('ERR_VMA_INVALID_ARG', 'The option defaults needs a codec that is a struct');
    }
    this.#addMembers(allocateBytes(codec.size), shape.members, given, '', 'defaults');
  }

  /** Undefined for a field without a default. */
  fillerFor(path: string): Filler | undefined {
    const bytes = this.#values.get(path);
    if (!bytes) return undefined;
    const source = strided(bytes, 0);
    return (target, count) => copyItems(source, target, count, bytes.length);
  }

  /** Returns whether every member has a value. */
  #addMembers(
    bytes: Uint8Array,
    members: readonly Member[],
    given: unknown,
    path: string,
    argument: string,
  ): boolean {
    const names = members.map(({ name }) => name);
    const values = checkOptions(argument, given as Record<string, unknown>, names);
    const added = members.map(({ name, offset, codec }) => {
      const value = Object.hasOwn(values, name) ? values[name] : undefined;
      if (value === undefined) return false;
      const field = bytes.subarray(offset, offset + codec.size);
      return this.#add(field, codec, value, joinPath(path, name), argument + stepTo(name));
    });
    return !added.includes(false);
  }

  #add(
    bytes: Uint8Array,
    codec: Codec<unknown>,
    value: unknown,
    path: string,
    argument: string,
  ): boolean {
    const shape = shapeOf(codec);
    if (shape?.kind === 'struct') {
      if (!this.#addMembers(bytes, shape.members, value, path, argument)) return false;
    } else {
      try {
        codec.encode(viewOf(bytes), 0, value);
      } catch (error) {
        throw within(error, '', argument);
      }
    }
    this.#values.set(path, bytes);
    return true;
  }
}

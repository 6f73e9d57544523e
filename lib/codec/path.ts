import { codedError, describe, invalidArgument } from '../errors';
import type { Codec } from './codec';
import { type Member, shapeOf } from './definition';

/** Values that a path can end at, but not lead into. */
type Leaf = number | bigint | boolean | string | null | ArrayBufferView | readonly unknown[];

/** The keys of T that a struct could have made: methods, as of a Date, are no fields. */
type Name<T> = {
  [K in keyof T]-?: T[K] extends (...args: never[]) => unknown ? never : K;
}[keyof T] &
  (string | number);

/**
 * A field's name, dotted where it is nested: `'id' | 'pos' | 'pos.x'`. Only structs have paths.
 * Where the element's type is unknown, any string passes, and is checked when it is used.
 */
export type Path<T> = unknown extends T
  ? string
  : T extends Leaf
    ? never
    : { [K in Name<T>]: `${K}` | `${K}.${Path<T[K]>}` }[Name<T>];

/** The type of the field at path P. With no path, T itself. */
export type At<T, P> = unknown extends T ? T : [P] extends [undefined] ? T : Follow<T, P>;

type Follow<T, P> = T extends Leaf
  ? never
  : {
      [K in Name<T>]: P extends `${K}`
        ? T[K]
        : P extends `${K}.${infer Rest}`
          ? At<T[K], Rest>
          : never;
    }[Name<T>];

/** One field of every element. It neither decodes nor writes the other fields. */
export interface Field<V> {
  get(index: number): V;
  set(index: number, value: V): void;
}

/** How many of a struct's fields an error lists. */
const LISTED_FIELDS = 20;

/** The codec and byte offset of a field, or of the whole element where `path` is undefined. */
export function resolvePath(
  codec: Codec<unknown>,
  path: unknown,
  argumentName = 'path',
): { codec: Codec<unknown>; offset: number } {
  if (path === undefined) return { codec, offset: 0 };
  if (typeof path !== 'string') throw invalidArgument(argumentName, "a field's name", path);
  let members = membersOf(codec);
  let offset = 0;
  let rest = path;
  for (;;) {
    const found = members.find(({ name }) => name === rest);
    if (found) return { codec: found.codec, offset: offset + found.offset };
    // Names may have dots of their own; `struct` sees to it that at most one member matches.
    const parent = members.find(
      (member) => rest.startsWith(`${member.name}.`) && membersOf(member.codec).length > 0,
    );
    if (!parent) throw unknownField(argumentName, path, path.length - rest.length, members);
    members = membersOf(parent.codec);
    offset += parent.offset;
    rest = rest.slice(parent.name.length + 1);
  }
}

function membersOf(codec: Codec<unknown>): readonly Member[] {
  const shape = shapeOf(codec);
  return shape?.kind === 'struct' ? shape.members : [];
}

function unknownField(
  argumentName: string,
  path: string,
  resolvedLength: number,
  members: readonly Member[],
): Error {
  const prefix = path.slice(0, resolvedLength);
  const names = members.slice(0, LISTED_FIELDS).map(({ name }) => describe(prefix + name));
  if (members.length > LISTED_FIELDS) names.push('…');
  const hint = names.length > 0 ? `there are ${names.join(', ')}` : 'the element is not a struct';
  const message = `Unknown field ${describe(path)} in ${argumentName}; ${hint}`;
  return codedError('ERR_VMA_INVALID_ARG', message);
}

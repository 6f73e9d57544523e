// Turns a `where` into a list of tests. It is built backwards: each part is told where to go on when
// it holds and when it doesn't, and returns where it begins. Users' values stay data throughout.
import type { Codec } from '../../codec/codec';
import { scalarNameOf, shapeOf } from '../../codec/definition';
import { positionOfEnum, requireLayout } from '../../codec/layout';
import { allocateBytes, kindOf, viewOf } from '../../codec/memory';
import { resolvePath } from '../../codec/path';
import { scalarNamed } from '../../codec/scalars';
import { codedError, describe, invalidArgument } from '../../errors';
import { scalarAt, type ScalarField, type ScalarValue, validityAfter } from '../fields';
import { allKeys, type Inequality, type KeyRange, KEYS_OF_TRUE, keysOf, keysWhere } from './keys';
import { ACCEPT, type Comparison, type Predicate, REJECT } from './predicate';

/** The element or one of its fields. `name` is its place in the user's argument, for messages. */
interface Subject {
  name: string;
  codec: Codec<unknown>;
  offset: number;
  depth: number;
}

interface Exits {
  ifTrue: number;
  ifFalse: number;
}

const MAX_DEPTH = 64;
/** Every element may run through all the tests, and a kernel must not run for long. */
const MAX_PARTS = 4096;
const EQUALITIES = ['eq', 'ne', 'in', 'nin'];
const CONNECTIVES = ['$and', '$or', '$not'];
const INEQUALITIES = ['lt', 'lte', 'gt', 'gte'];

export function compileWhere(codec: Codec<unknown>, where: unknown): Predicate {
  return compileWith(new Compiler({ deletes: false }), codec, where);
}

/**
 * The same, but a part with nothing in it is refused. It holds for every element, and mostly comes about
 * by mistake: JSON turns `{ lt: undefined }` into `{}`.
 */
export function compileDeletion(codec: Codec<unknown>, where: unknown): Predicate {
  return compileWith(new Compiler({ deletes: true }), codec, where);
}

function compileWith(compiler: Compiler, codec: Codec<unknown>, where: unknown): Predicate {
  requireLayout(codec);
  const subject = { name: 'where', codec, offset: 0, depth: 0 };
  const first = compiler.where(subject, where, { ifTrue: ACCEPT, ifFalse: REJECT });
  return { tests: compiler.tests, first };
}

class Compiler {
  readonly tests: Predicate['tests'] = [];
  readonly #deletes: boolean;
  #parts = 0;

  constructor({ deletes }: { deletes: boolean }) {
    this.#deletes = deletes;
  }

  where(subject: Subject, where: unknown, exits: Exits): number {
    if (subject.depth > MAX_DEPTH) throw tooLarge(`nests at most ${MAX_DEPTH} deep`);
    this.#countPart();
    if (typeof where === 'function') throw functionAsCondition(subject);
    const kind = shapeOf(subject.codec)?.kind;
    if (kind === 'array') {
      throw codedError(
        'ERR_VMA_UNSUPPORTED',
        `${subject.name} is about an array: it can't be compared`,
      );
    }
    if (!isPlainObject(where)) {
      if (kind === 'struct') throw invalidArgument(subject.name, 'conditions by field', where);
      return this.#equalsAny(subject, [checkOperand(subject, subject.name, where)], exits);
    }

    const entries = Object.entries(where);
    if (subject.depth > 0 && entries.length === 0) this.#noteEmpty(subject);
    const bounds = isOrdered(subject) ? entries.filter(([key]) => INEQUALITIES.includes(key)) : [];
    let next = exits.ifTrue;
    for (const [key, operand] of entries.filter((entry) => !bounds.includes(entry)).reverse()) {
      next = this.#entry(subject, key, operand, { ifTrue: next, ifFalse: exits.ifFalse });
    }
    if (bounds.length === 0) return next;
    return this.#between(subject, bounds, { ifTrue: next, ifFalse: exits.ifFalse });
  }

  #entry(subject: Subject, key: string, operand: unknown, exits: Exits): number {
    const name = `${subject.name}.${key}`;
    const depth = subject.depth + 1;
    const shape = shapeOf(subject.codec);
    const isField = shape?.kind === 'struct' && shape.members.some((it) => it.name === key);
    if (CONNECTIVES.includes(key) && !isField) {
      return this.#connective({ ...subject, name, depth }, key, operand, exits);
    }
    if (shape?.kind === 'struct') {
      const { codec, offset } = resolvePath(subject.codec, key, subject.name);
      return this.where({ name, codec, offset: subject.offset + offset, depth }, operand, exits);
    }
    if (!EQUALITIES.includes(key)) {
      const known = [...EQUALITIES, ...(isOrdered(subject) ? INEQUALITIES : []), ...CONNECTIVES];
      const message = `Unknown operator ${describe(key)} in ${subject.name}; there are ${known.join(', ')}`;
      throw codedError('ERR_VMA_INVALID_ARG', message);
    }
    const check = operandCheckOf(subject.codec);
    const isList = key === 'in' || key === 'nin';
    const values = isList ? listOf(name, operand) : [operand];
    const misfit = values.findIndex((value) => !check.fits(value));
    if (misfit >= 0) {
      throw invalidArgument(isList ? `${name}[${misfit}]` : name, check.expected, values[misfit]);
    }
    return this.#equalsAny(subject, values, key === 'ne' || key === 'nin' ? swap(exits) : exits);
  }

  #connective(subject: Subject, key: string, operand: unknown, exits: Exits): number {
    if (key === '$not') return this.where(subject, operand, swap(exits));
    // The exit at which a part leaves the verdict to the next one.
    const undecided = key === '$and' ? 'ifTrue' : 'ifFalse';
    const parts = listOf(subject.name, operand);
    if (key === '$and' && parts.length === 0) this.#noteEmpty(subject);
    return parts.reduceRight<number>((next, where, i) => {
      const part = { ...subject, name: `${subject.name}[${i}]` };
      return this.where(part, where, { ...exits, [undecided]: next });
    }, exits[undecided]);
  }

  #noteEmpty({ name }: Subject): void {
    if (!this.#deletes) return;
    const message = `${name} is empty, and so holds for every row. To delete all, call deleteWhere({})`;
    throw codedError('ERR_VMA_INVALID_ARG', message);
  }

  #between(subject: Subject, bounds: [string, unknown][], exits: Exits): number {
    const value = valueOfNullable(subject);
    if (value) {
      return this.#hasValue(value, { ...exits, ifTrue: this.#between(value, bounds, exits) });
    }
    const field = scalarAt(subject.codec, subject.offset) as ScalarField;
    let { low, high } = allKeys(field);
    for (const [operator, operand] of bounds) {
      const bound = checkOperand(subject, `${subject.name}.${operator}`, operand) as ScalarValue;
      const keys = keysWhere(field, operator as Inequality, bound);
      if (keys.low > low) low = keys.low;
      if (keys.high < high) high = keys.high;
    }
    return this.#inRange(field, { low, high }, exits);
  }

  #equalsAny(subject: Subject, values: unknown[], exits: Exits): number {
    const value = valueOfNullable(subject);
    if (value) {
      const others = values.filter((it) => it !== null);
      const ifTrue = this.#equalsAny(value, others, exits);
      const ifFalse = others.length < values.length ? exits.ifTrue : exits.ifFalse;
      return this.#hasValue(value, { ifTrue, ifFalse });
    }
    const shape = shapeOf(subject.codec);
    if (shape?.kind === 'enum') {
      const wanted = new Set(values);
      const positions = shape.values.flatMap((it, position) => (wanted.has(it) ? position : []));
      const codec = scalarNamed(positionOfEnum(subject.codec).name);
      return this.#equalsAny({ ...subject, codec }, positions, exits);
    }
    const field = scalarAt(subject.codec, subject.offset);
    if (!field) {
      return values.reduceRight<number>(
        (ifFalse, value) => this.#bytesEqual(subject, value, { ...exits, ifFalse }),
        exits.ifFalse,
      );
    }
    const keys = keysOf(field, values as ScalarValue[]);
    if (keys.length === 0) return exits.ifFalse;
    if (keys.length === 1) return this.#inRange(field, { low: keys[0], high: keys[0] }, exits);
    return this.#add({ mode: 'keyInList', field, keys }, exits);
  }

  #hasValue({ codec, offset }: Subject, exits: Exits): number {
    return this.#inRange(validityAfter(codec, offset), KEYS_OF_TRUE, exits);
  }

  #bytesEqual({ codec, offset }: Subject, value: unknown, exits: Exits): number {
    this.#countPart();
    const operand = allocateBytes(codec.size);
    try {
      codec.encode(viewOf(operand), 0, value);
    } catch {
      return exits.ifFalse; // It has the right type, so it is a value that no element can hold.
    }
    return this.#add({ mode: 'bytesEqual', offset, operand }, exits);
  }

  #inRange(field: ScalarField, keys: KeyRange, exits: Exits): number {
    if (keys.low > keys.high) return exits.ifFalse;
    return this.#add({ mode: 'keyInRange', field, ...keys }, exits);
  }

  #add(comparison: Comparison, exits: Exits): number {
    if (exits.ifTrue === exits.ifFalse) return exits.ifTrue;
    return this.tests.push(Object.assign(comparison, exits)) - 1;
  }

  #countPart(): void {
    if (++this.#parts > MAX_PARTS) throw tooLarge(`has at most ${MAX_PARTS} parts`);
  }
}

/** Undefined unless the subject is nullable. */
function valueOfNullable(subject: Subject): Subject | undefined {
  const shape = shapeOf(subject.codec);
  return shape?.kind === 'nullable' ? { ...subject, codec: shape.value } : undefined;
}

function isOrdered(subject: Subject): boolean {
  return scalarNameOf((valueOfNullable(subject) ?? subject).codec) !== undefined;
}

function swap({ ifTrue, ifFalse }: Exits): Exits {
  return { ifTrue: ifFalse, ifFalse: ifTrue };
}

/** Numbers and bigints compare with each other, as they do in JavaScript. */
function operandCheckOf(codec: Codec<unknown>): {
  expected: string;
  fits(value: unknown): boolean;
} {
  const shape = shapeOf(codec);
  if (shape?.kind === 'nullable') {
    const { expected, fits } = operandCheckOf(shape.value);
    return { expected, fits: (value) => value === null || fits(value) };
  }
  if (shape?.kind === 'utf8' || shape?.kind === 'enum') {
    return { expected: 'a string', fits: (value) => typeof value === 'string' };
  }
  if (shape?.kind === 'bytes') {
    return { expected: 'a Uint8Array', fits: (value) => kindOf(value) === 'Uint8Array' };
  }
  if (scalarNameOf(codec) === 'bool') {
    return { expected: 'true or false', fits: (value) => typeof value === 'boolean' };
  }
  return {
    expected: 'a number',
    fits: (value) => typeof value === 'number' || typeof value === 'bigint',
  };
}

function checkOperand({ codec }: Subject, name: string, value: unknown): unknown {
  const { expected, fits } = operandCheckOf(codec);
  if (!fits(value)) throw invalidArgument(name, expected, value);
  return value;
}

function functionAsCondition({ name, codec }: Subject): Error {
  const message =
    `Expected a condition for ${name}, but got a function, which a card can't run. ` +
    `A condition is data, such as ${exampleFor(codec)}. ` +
    `Its operators are ${[...EQUALITIES, ...INEQUALITIES, ...CONNECTIVES].join(', ')}`;
  return codedError('ERR_VMA_INVALID_ARG', message);
}

/** The text of a condition that suits the type. */
function exampleFor(codec: Codec<unknown>): string {
  const shape = shapeOf(codec);
  if (shape?.kind === 'nullable') return '{ ne: null }';
  if (shape?.kind === 'utf8' || shape?.kind === 'enum') return "{ in: ['a', 'b'] }";
  if (shape?.kind === 'bytes') return '{ eq: bytes }';
  const member =
    shape?.kind === 'struct' && shape.members.find((it) => shapeOf(it.codec)?.kind !== 'array');
  if (member) return `{ ${describe(member.name)}: ${exampleFor(member.codec)} }`;
  return scalarNameOf(codec) === 'bool' ? '{ eq: true }' : '{ gte: 1, lt: 5 }';
}

function listOf(name: string, value: unknown): unknown[] {
  if (!Array.isArray(value)) throw invalidArgument(name, 'an array', value);
  return Array.from(value);
}

/** A Date or a Map has no keys, and would pass for a condition that always holds. */
function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function tooLarge(limit: string): Error {
  return codedError('ERR_VMA_OUT_OF_RANGE', `A where condition ${limit}`);
}

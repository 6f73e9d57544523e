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
import { allKeys, type Inequality, keyOf, type KeyRange, KEYS_OF_TRUE, keysWhere } from './keys';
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
const EQUALITIES = ['eq', 'ne', 'in'];
const INEQUALITIES = ['lt', 'lte', 'gt', 'gte'];

export function compileWhere(codec: Codec<unknown>, where: unknown): Predicate {
  requireLayout(codec);
  const compiler = new Compiler();
  const subject = { name: 'where', codec, offset: 0, depth: 0 };
  const first = compiler.where(subject, where, { ifTrue: ACCEPT, ifFalse: REJECT });
  return { tests: compiler.tests, first };
}

class Compiler {
  readonly tests: Predicate['tests'] = [];
  #parts = 0;

  where(subject: Subject, where: unknown, exits: Exits): number {
    if (subject.depth > MAX_DEPTH) throw tooLarge(`nests at most ${MAX_DEPTH} deep`);
    this.#countPart();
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
    if (key === '$or' && !isField) {
      return listOf(name, operand).reduceRight<number>(
        (ifFalse, where, i) =>
          this.where({ ...subject, name: `${name}[${i}]`, depth }, where, { ...exits, ifFalse }),
        exits.ifFalse,
      );
    }
    if (shape?.kind === 'struct') {
      const { codec, offset } = resolvePath(subject.codec, key, subject.name);
      return this.where({ name, codec, offset: subject.offset + offset, depth }, operand, exits);
    }
    if (!EQUALITIES.includes(key)) {
      const known = [...EQUALITIES, ...(isOrdered(subject) ? INEQUALITIES : []), '$or'];
      const message = `Unknown operator ${describe(key)} in ${subject.name}; there are ${known.join(', ')}`;
      throw codedError('ERR_VMA_INVALID_ARG', message);
    }
    const values =
      key === 'in'
        ? listOf(name, operand).map((value, i) => checkOperand(subject, `${name}[${i}]`, value))
        : [checkOperand(subject, name, operand)];
    const negated = { ifTrue: exits.ifFalse, ifFalse: exits.ifTrue };
    return this.#equalsAny(subject, values, key === 'ne' ? negated : exits);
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
    const held = values.flatMap((value) => keyOf(field, value as ScalarValue) ?? []);
    const keys = BigUint64Array.from(held).sort();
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

/** Numbers and bigints compare with each other, as they do in JavaScript. */
function checkOperand(subject: Subject, name: string, value: unknown): unknown {
  const inner = valueOfNullable(subject);
  if (inner) return value === null ? null : checkOperand(inner, name, value);
  const { codec } = subject;
  const shape = shapeOf(codec);
  const expect = (expected: string, fits: boolean): unknown => {
    if (!fits) throw invalidArgument(name, expected, value);
    return value;
  };
  if (shape?.kind === 'utf8' || shape?.kind === 'enum') {
    return expect('a string', typeof value === 'string');
  }
  if (shape?.kind === 'bytes') return expect('a Uint8Array', kindOf(value) === 'Uint8Array');
  if (scalarNameOf(codec) === 'bool') return expect('true or false', typeof value === 'boolean');
  return expect('a number', typeof value === 'number' || typeof value === 'bigint');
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

// Generates a struct's decoder and storer as straight-line code. V8 inlines a function of up to 460
// bytes of bytecode, and then never allocates an object that doesn't escape, so the code is kept
// short: errors are worked out elsewhere. Field names enter the source only as JSON strings.
import type { Codec } from '../codec';
import { type Member, readerOf, shapeOf, type Storer } from '../definition';
import { zeroBytes } from '../memory';
import { stepTo, within } from '../misfit';
import { primitiveOf } from '../scalars';
import { writerOf } from '../store';

/** V8 doesn't optimize much longer functions, and a loop then does as well. */
const MAX_FIELDS = 256;
/** A nested struct is unrolled into its parent while the fields so far number at most this. */
const MAX_UNROLLED = 64;

/** DataView's names for the scalars that it reads as they are. */
const VIEW_TYPES: Partial<Record<string, string>> = {
  i8: 'Int8',
  u8: 'Uint8',
  i16: 'Int16',
  u16: 'Uint16',
  i32: 'Int32',
  u32: 'Uint32',
  i64: 'BigInt64',
  u64: 'BigUint64',
  f32: 'Float32',
  f64: 'Float64',
};

const evalIsAllowed = ((): boolean => {
  try {
    return new Function('return true')();
  } catch {
    return false; // Under --disallow-code-generation-from-strings.
  }
})();

export function canGenerate(members: readonly Member[]): boolean {
  return evalIsAllowed && members.length <= MAX_FIELDS;
}

/** The bytes of a struct that belong to none of its members. */
export function paddingOf(
  members: readonly Member[],
  size: number,
): { offset: number; size: number }[] {
  return members
    .map(({ offset, codec }, i) => {
      const end = offset + codec.size;
      return { offset: end, size: (members[i + 1]?.offset ?? size) - end };
    })
    .filter((gap) => gap.size > 0);
}

/** Collects the values that a generated function's source refers to, and compiles it. */
class Program {
  readonly #names = new Map<unknown, string>();
  #fields: number;

  constructor(members: readonly Member[]) {
    this.#fields = members.length;
  }

  /** The name under which the source can use a value. */
  refer(value: unknown): string {
    const name = this.#names.get(value) ?? `$${this.#names.size}`;
    this.#names.set(value, name);
    return name;
  }

  /** A nested struct's members, if there is room to unroll them. */
  unroll(codec: Codec<unknown>): readonly Member[] | undefined {
    const shape = shapeOf(codec);
    if (shape?.kind !== 'struct') return undefined;
    if (this.#fields + shape.members.length > MAX_UNROLLED) return undefined;
    this.#fields += shape.members.length;
    return shape.members;
  }

  compile<F>(source: string): F {
    const make = new Function(...this.#names.values(), `'use strict';\nreturn ${source};`);
    return make(...this.#names.keys());
  }
}

function viewTypeOf(codec: Codec<unknown>): string | undefined {
  const shape = shapeOf(codec);
  return shape?.kind === 'scalar' ? VIEW_TYPES[shape.name] : undefined;
}

function at(offset: number): string {
  return offset === 0 ? 'offset' : `offset + ${offset}`;
}

/**
 * The values are plain objects, but a constructor makes them. A literal would share its hidden class
 * with the literal that described the struct, whose fields hold codecs, and V8 would then box every
 * float, even of an object that it never allocates.
 */
export function generateDecoder(members: readonly Member[]): Codec<unknown>['decode'] {
  const program = new Program(members);
  const fields = members.map(({ name, offset, codec }) => {
    const type = viewTypeOf(codec);
    const value = type
      ? `view.get${type}(${at(offset)}, true)`
      : `${program.refer(readerOf(codec))}(view, ${at(offset)})`;
    return { key: `[${JSON.stringify(name)}]`, value };
  });

  // Assigning to `__proto__`, or to a name of a frozen prototype, would make no property.
  if (members.some(({ name }) => name in Object.prototype)) {
    const properties = fields.map(({ key, value }) => `${key}: ${value}`);
    return program.compile(`function decode(view, offset) { return { ${properties.join()} }; }`);
  }
  const assignments = fields.map(({ key, value }) => `this${key} = ${value};`);
  const Value = program.compile<new (view: DataView, offset: number) => unknown>(
    `function (view, offset) { ${assignments.join(' ')} }`,
  );
  Value.prototype = Object.prototype;
  const maker = new Program([]);
  return maker.compile(
    `function decode(view, offset) { return new ${maker.refer(Value)}(view, offset); }`,
  );
}

/**
 * Reads every field into a local and tests it, then locates, then stores. A value that fails a test
 * goes to `explain`, which works out the error. Members other than scalars are checked only as they
 * are written: with any of them, `isWhole` is false, and a refused value may be partly written.
 */
export function generateStorer(
  members: readonly Member[],
  size: number,
  explain: Storer<unknown>,
): { store: Storer<unknown>; isWhole: boolean } {
  const program = new Program(members);
  const locals: string[] = [];
  const tests = [`typeof value === 'object'`, 'value !== null'];
  const writes: string[] = [];
  let isWhole = true;

  function addStruct(
    object: string,
    steps: string,
    fields: readonly Member[],
    start: number,
    length: number,
  ): void {
    for (const { name, offset, codec } of fields) {
      addField(`${object}[${JSON.stringify(name)}]`, steps + stepTo(name), codec, start + offset);
    }
    for (const gap of paddingOf(fields, length)) addPadding(start + gap.offset, gap.size);
  }

  function addField(field: string, steps: string, codec: Codec<unknown>, offset: number): void {
    const local = `v${locals.length}`;
    locals.push(local);
    const read = `(${local} = ${field})`;
    const primitive = primitiveOf(codec);
    const nested = program.unroll(codec);
    if (primitive) {
      const type = viewTypeOf(codec);
      tests.push(
        type?.startsWith('Float')
          ? `typeof ${read} === 'number'`
          : `${program.refer(primitive.fits)}${read}`,
      );
      writes.push(
        type
          ? `view.set${type}(${at(offset)}, ${local}, true);`
          : `${program.refer(primitive.put)}(view, ${at(offset)}, ${local});`,
      );
    } else if (nested) {
      tests.push(`typeof ${read} === 'object'`, `${local} !== null`);
      addStruct(local, steps, nested, offset, codec.size);
    } else {
      isWhole = false;
      const write = `${program.refer(writerOf(codec))}(view, ${at(offset)}, ${field});`;
      const rename = program.refer((error: unknown) => within(error, steps));
      writes.push(`try { ${write} } catch (error) { throw ${rename}(error); }`);
    }
  }

  function addPadding(offset: number, length: number): void {
    if (length >= 8) {
      writes.push(`${program.refer(zeroBytes)}(view, ${at(offset)}, ${length});`);
      return;
    }
    for (const width of [1, 2, 4]) {
      if (length & width) {
        writes.push(`view.setUint${width * 8}(${at(offset + (length & (width - 1)))}, 0);`);
      }
    }
  }

  addStruct('value', '', members, 0, size);
  const source = `function store(view, locate, index, value) {
    var ${locals.join(', ')};
    if (${tests.join(' && ')}) {
      const offset = locate(index);
      ${writes.join('\n')}
      return offset;
    }
    return ${program.refer(explain)}(view, locate, index, value);
  }`;
  return { store: program.compile(source), isWhole };
}

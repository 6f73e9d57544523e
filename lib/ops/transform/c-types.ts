// Codecs as OpenCL C: the type that a user's code sees, and functions that load and store it.
import { type Layout, positionOfEnum, type ScalarName, structOfNullable } from '../../codec/layout';
import { checkCName } from './c-names';

export const C_SCALARS: Record<ScalarName, string> = {
  i8: 'char',
  u8: 'uchar',
  i16: 'short',
  u16: 'ushort',
  i32: 'int',
  u32: 'uint',
  i64: 'long',
  u64: 'ulong',
  f16: 'float',
  f32: 'float',
  f64: 'vma_f64',
  bool: 'bool',
};

const BYTE: Layout = { kind: 'scalar', name: 'u8', size: 1, alignment: 1 };

/** Code sees a nullable as `{ value, valid }`, and an enum as its position. */
function seenInC(layout: Layout): Layout {
  if (layout.kind === 'nullable') return structOfNullable(layout);
  return layout.kind === 'enum' ? positionOfEnum(layout) : layout;
}

/** The items of an array, of bytes or of text. */
export function itemsOf(layout: Layout): { item: Layout; length: number } | undefined {
  if (layout.kind === 'array') return { item: layout.element, length: layout.length };
  const isBytes = layout.kind === 'bytes' || layout.kind === 'utf8';
  return isBytes ? { item: BYTE, length: layout.size } : undefined;
}

/** Whether its C type has its very bytes, so that code can use it where it lies. */
export function isVerbatim(given: Layout): boolean {
  const layout = seenInC(given);
  if (layout.kind === 'scalar') return layout.name !== 'f16' && layout.name !== 'bool';
  if (layout.kind === 'array') return isVerbatim(layout.element);
  if (layout.kind !== 'struct') return true;
  return !layout.packed && layout.fields.every((field) => isVerbatim(field.layout));
}

/** The names of the fields that are or hold f64 directly. `name` stands for the layout itself. */
export function namesOfDoubles(name: string, layout: Layout): string[] {
  if (layout.kind === 'scalar') return layout.name === 'f64' ? [name] : [];
  if (layout.kind === 'nullable') return namesOfDoubles(name, layout.value);
  if (layout.kind === 'array') return namesOfDoubles(name, layout.element);
  if (layout.kind !== 'struct') return [];
  return layout.fields.flatMap((field) => namesOfDoubles(field.name, field.layout));
}

/** Collects the declarations of one program. Equal codecs get one type, and so can be assigned. */
export class CTypes {
  readonly #declarations: string[] = [];
  readonly #names = new Map<string, string>();
  readonly #known = new Map<Layout, string>();
  readonly fieldNames = new Set<string>();

  get source(): string {
    return this.#declarations.join('\n');
  }

  /** `owner` says whose type it is, for a refusal. */
  typeOf(layout: Layout, owner: string): string {
    const type = this.#known.get(layout) ?? this.#declareType(seenInC(layout), owner);
    this.#known.set(layout, type);
    return type;
  }

  /** A function that returns a struct whose `vma_value` is the element: C can't return an array. */
  loaderOf(layout: Layout, owner: string): { load: string; box: string } {
    const type = this.typeOf(layout, owner);
    const box = this.#declare('box', (name) => `typedef struct { ${type} vma_value; } ${name};`);
    const moves = movesOf(layout, { value: 'box.vma_value', at: 'at', isAligned: true }, load);
    const body = `${box} box; ${moves} return box;`;
    const define = (name: string): string =>
      `VMA_INLINE ${box} ${name}(global const uchar* at) { ${body} }`;
    return { load: this.#declare('load', define), box };
  }

  /** A function of the element's address and a pointer to the value. It leaves padding alone. */
  storerOf(layout: Layout, owner: string): string {
    const type = this.typeOf(layout, owner);
    const moves = movesOf(layout, { value: '(*value)', at: 'at', isAligned: true }, store);
    const define = (name: string): string =>
      `VMA_INLINE void ${name}(global uchar* at, ${type}* value) { ${moves} }`;
    return this.#declare('store', define);
  }

  #declareType(layout: Layout, owner: string): string {
    if (layout.kind === 'scalar') return C_SCALARS[layout.name];
    if (layout.kind === 'struct') {
      const members = layout.fields.map((field) => {
        this.fieldNames.add(checkCName(field.name, `the fields of ${owner}`));
        return `${this.typeOf(field.layout, owner)} ${field.name};`;
      });
      return this.#declare('type', (name) => `typedef struct { ${members.join(' ')} } ${name};`);
    }
    const { item, length } = itemsOf(layout) as { item: Layout; length: number };
    const itemType = this.typeOf(item, owner);
    return this.#declare('type', (name) => `typedef ${itemType} ${name}[${length}];`);
  }

  #declare(stem: string, define: (name: string) => string): string {
    const key = define('');
    const known = this.#names.get(key);
    if (known) return known;
    const name = `vma_${stem}${this.#names.size}`;
    this.#names.set(key, name);
    this.#declarations.push(define(name));
    return name;
  }
}

/** Two C expressions: a variable, and the address of its bytes. */
interface Site {
  value: string;
  at: string;
  isAligned: boolean;
  loops?: number;
}

type Move = (name: ScalarName, size: number, site: Site) => string;

function movesOf(given: Layout, site: Site, move: Move): string {
  const layout = seenInC(given);
  if (given.kind === 'nullable' && move === store) {
    // Whatever the code left in a null's value, all nulls get the same bytes, and so sort as equals.
    const zeros = `for (uint byte = 0; byte < ${layout.size}; ++byte) (${site.at})[byte] = 0;`;
    return `if (${site.value}.valid) { ${movesOf(layout, site, move)} } else { ${zeros} }`;
  }
  if (layout.kind === 'scalar') return move(layout.name, layout.size, site);
  const { value, at, loops = 0 } = site;
  if (layout.kind === 'struct') {
    const isAligned = site.isAligned && !layout.packed;
    return layout.fields
      .map(({ name, offset, layout: field }) =>
        movesOf(
          field,
          { value: `${value}.${name}`, at: `${at} + ${offset}`, isAligned, loops },
          move,
        ),
      )
      .join(' ');
  }
  const { item, length } = itemsOf(layout) as { item: Layout; length: number };
  const n = `n${loops}`;
  const inner = { ...site, value: `${value}[${n}]`, at: `${at} + ${n} * ${item.size}` };
  const body = movesOf(item, { ...inner, loops: loops + 1 }, move);
  return `for (uint ${n} = 0; ${n} < ${length}; ++${n}) { ${body} }`;
}

// The helpers are in prologue.cl.
const load: Move = (name, size, { value, at, isAligned }) => {
  if (name === 'bool') return `${value} = *(${at}) != 0;`;
  if (name === 'f16') return `${value} = vma_load_half(${at}, ${isAligned});`;
  if (name === 'f64') return `${value} = vma_load_f64(${at}, ${isAligned});`;
  const type = C_SCALARS[name];
  if (isAligned || size === 1) return `${value} = *(global const ${type}*)(${at});`;
  return `${value} = as_${type}(vload${size}(0, ${at}));`;
};

const store: Move = (name, size, { value, at, isAligned }) => {
  if (name === 'f16') return `vma_store_half(${at}, ${isAligned}, ${value});`;
  if (name === 'f64') return `vma_store_f64(${at}, ${isAligned}, ${value});`;
  if (size === 1) return `*(${at}) = ${value};`;
  if (isAligned) return `*(global ${C_SCALARS[name]}*)(${at}) = ${value};`;
  return `vstore${size}(as_uchar${size}(${value}), 0, ${at});`;
};

// Writes the kernel around a user's statements.
import type { Layout, ScalarName } from '../../codec/layout';
import { u32, u64 } from '../../codec/scalars';
import { codedError, describe } from '../../errors';
import { kernelStruct } from '../../job/kernel-types';
import { checkCName } from './c-names';
import { C_SCALARS, CTypes, isVerbatim, itemsOf, namesOfDoubles } from './c-types';
import kernel from './kernel.cl';
import prologue from './prologue.cl';

export interface Operand {
  name: string;
  layout: Layout;
}

export interface TransformShape {
  code: string;
  prelude: string;
  target: Operand;
  inputs: Operand[];
  tables: Operand[];
  params: { name: string; type: ScalarName }[];
}

/** A kernel's text, but for the macros that depend on the card. */
export interface TransformSource {
  /** Stands for the text. */
  id: number;
  text: string;
  /** The kernel changes the target's elements where they lie, so an input can't be that memory. */
  worksInPlace: boolean;
  /** In a long range, each work-item then takes several. */
  hasSmallElements: boolean;
  /** The fields, operands and params of f64 that the user's text names. */
  doublesInUse: string[];
}

/** The elements of one launch. */
export const KernelSpan = kernelStruct('vma_span', {
  local_start: u64,
  page_size: u64,
  /** Within the slab. */
  first: u32,
  count: u32,
  /** 0 where this card's indices are the array's own. */
  own_channels: u32,
  all_channels: u32,
});

/** A larger element is used where it lies, since a private copy would not fit the registers. */
const MAX_PRIVATE_BYTES = 512;
/** One that must be converted is copied anyway, and the card keeps room for every work-item's. */
const MAX_CONVERTED_BYTES = 8192;

/** Up to these sizes, a work-item of a long job takes several elements. */
const SMALL = { targetBytes: 8, inputBytes: 32 };

function hasSmallElements({ target, inputs }: TransformShape): boolean {
  const inputBytes = inputs.reduce((total, { layout }) => total + layout.size, 0);
  return target.layout.size <= SMALL.targetBytes && inputBytes <= SMALL.inputBytes;
}

function worksInPlace(layout: Layout): boolean {
  return layout.size > MAX_PRIVATE_BYTES && isVerbatim(layout);
}

/** A solver repeats a few kernels, and writing one can take longer than running it. */
const recentSources = new Map<string, TransformSource>();
const MAX_RECENT_SOURCES = 256;
let sourceCount = 0;

export function transformSource(shape: TransformShape): TransformSource {
  const { code, prelude, target, inputs, tables, params } = shape;
  const operands = [[target], inputs, tables].map((list) =>
    list.map(({ name, layout }) => [name, numberOf(layout)]),
  );
  const key = JSON.stringify([code, prelude, operands, params.map((it) => [it.name, it.type])]);
  const source = recentSources.get(key) ?? {
    id: sourceCount++,
    text: writeSource(shape),
    worksInPlace: worksInPlace(target.layout),
    hasSmallElements: hasSmallElements(shape),
    doublesInUse: doublesInUse(shape),
  };
  recentSources.delete(key);
  recentSources.set(key, source);
  if (recentSources.size > MAX_RECENT_SOURCES) {
    recentSources.delete(recentSources.keys().next().value as string);
  }
  return source;
}

function doublesInUse({ code, prelude, target, inputs, tables, params }: TransformShape): string[] {
  const words = new Set(`${prelude}\n${code}`.match(/\w+/g));
  const names = [
    ...[target, ...inputs, ...tables].flatMap(({ name, layout }) => namesOfDoubles(name, layout)),
    ...params.flatMap(({ name, type }) => (type === 'f64' ? name : [])),
  ];
  return [...new Set(names)].filter((name) => words.has(name));
}

const layoutNumbers = new WeakMap<Layout, number>();
let layoutCount = 0;

function numberOf(layout: Layout): number {
  if (!layoutNumbers.has(layout)) layoutNumbers.set(layout, layoutCount++);
  return layoutNumbers.get(layout) as number;
}

function writeSource(shape: TransformShape): string {
  const { code, prelude, target, inputs, tables, params } = shape;
  checkNames(shape);
  const types = new CTypes();
  const aliases = [target, ...inputs, ...tables].map(
    ({ name, layout }) => `typedef ${types.typeOf(layout, name)} ${name}_t;`,
  );
  const parameters = [
    ...inputs.map((_, n) => `, global const uchar* vma_input${n}, const uint vma_first${n}`),
    ...tables.map((_, n) => `VMA_TABLE_PARAMETERS(${n})`),
    ...params.map(({ type }, n) => `, const ${argumentType(type)} vma_param${n}`),
  ];
  const passed = [
    ...inputs.map((_, n) => `, vma_input${n}, vma_first${n}`),
    ...tables.map((_, n) => `VMA_TABLE_ARGUMENTS(${n})`),
    ...params.map((_, n) => `, vma_param${n}`),
  ];
  const bindings = [
    ...bindTarget(types, target),
    ...inputs.flatMap((input, n) => bindInput(types, input, n)),
    ...tables.map((table, n) => bindTable(types, table, n)),
    ...params.map(({ name, type }, n) => `const ${C_SCALARS[type]} ${name} = vma_param${n};`),
  ];
  const result = resultOf(types, target);
  const macros = ['return', ...[target, ...inputs, ...tables].map(({ name }) => name)];

  return [
    KernelSpan.declaration,
    prologue,
    types.source,
    ...aliases,
    ...tables.map(({ layout }, n) => `VMA_DEFINE_TABLE(${n}, ${layout.size})`),
    `typedef ${result.type} vma_result;`,
    `#define VMA_STORE(at, result) ${result.store}`,
    `#define VMA_PARAMETERS ${parameters.join(' ')}`,
    `#define VMA_ARGUMENTS ${passed.join(' ')}`,
    `#define VMA_ELEMENT_BYTES ${target.layout.size}`,
    ...usersLines('prelude', prelude),
    'VMA_INLINE void vma_work(vma_result* vma_out, global uchar* vma_at, const uint vma_item,',
    '    const long i, uint* vma_stray, global const uchar* vma_zeros VMA_PARAMETERS) {',
    ...bindings,
    '#define return goto vma_end',
    '{',
    ...usersLines('code', code),
    '}',
    `vma_end: ${result.keep};`,
    '}',
    ...macros.map((name) => `#undef ${name}`),
    kernel,
  ].join('\n');
}

/** How the changed element gets from the user's variable to its place. */
function resultOf(types: CTypes, target: Operand): Record<'type' | 'keep' | 'store', string> {
  const { name, layout } = target;
  if (worksInPlace(layout)) return { type: 'uchar', keep: '', store: '' };
  const { box } = loaderOf(types, target);
  return {
    type: box,
    keep: itemsOf(layout) ? `*vma_out = *(${box}*)${name}` : `vma_out->vma_value = ${name}`,
    store: `${types.storerOf(layout, name)}(at, &(result)->vma_value)`,
  };
}

/** The compiler then reports the user's own line numbers. The empty line ends a stray backslash. */
function usersLines(file: string, text: string): string[] {
  return [`#line 1 "${file}"`, text, '', '#line 1 "generated"'];
}

/** A kernel takes no bool. */
function argumentType(type: ScalarName): string {
  return type === 'bool' ? 'uchar' : C_SCALARS[type];
}

function bindTarget(types: CTypes, target: Operand): string[] {
  const { name, layout } = target;
  if (worksInPlace(layout)) return [bindInPlace(types, target, 'global', 'vma_at')];
  const { load, box } = loaderOf(types, target);
  return [
    `${name}_t ${name};`,
    itemsOf(layout)
      ? `*(${box}*)${name} = ${load}(vma_at);`
      : `${name} = ${load}(vma_at).vma_value;`,
  ];
}

/** A staged input's buffer begins at the array's index `vma_first`. Any other is the launch's own. */
function bindInput(types: CTypes, input: Operand, n: number): string[] {
  const { name, layout } = input;
  const position = `VMA_IS_STAGED_${n} ? (uint)i - vma_first${n} : vma_first${n} + vma_item`;
  const locate = `const uint vma_position${n} = ${position};`;
  const address = `(vma_input${n} + vma_position${n} * ${layout.size})`;
  if (worksInPlace(layout)) return [locate, bindInPlace(types, input, 'global const', address)];
  const { load, box } = loaderOf(types, input);
  const items = itemsOf(layout);
  const type = items ? `${types.typeOf(items.item, name)}* const` : `${name}_t`;
  return [
    locate,
    `const ${box} vma_copy${n} = ${load}(${address});`,
    `const ${type} ${name} = vma_copy${n}.vma_value;`,
  ];
}

function bindInPlace(types: CTypes, operand: Operand, space: string, address: string): string {
  const { name, layout } = operand;
  const items = itemsOf(layout);
  if (items) {
    const pointer = `${space} ${types.typeOf(items.item, name)}*`;
    return `${pointer} const ${name} = (${pointer})${address};`;
  }
  // C has no references, and this macro would also replace a field of the same name.
  if (types.fieldNames.has(name)) {
    const message = `A struct of over ${MAX_PRIVATE_BYTES} bytes can't share the name ${describe(name)} with a field`;
    throw codedError('ERR_VMA_INVALID_ARG', message);
  }
  return `#define ${name} (*(${space} ${name}_t*)${address})`;
}

function bindTable(types: CTypes, table: Operand, n: number): string {
  const address = `VMA_ELEMENT_OF_TABLE(${n}, vma_index)`;
  const element = isVerbatim(table.layout)
    ? `*(global const ${table.name}_t*)${address}`
    : `${loaderOf(types, table).load}(${address}).vma_value`;
  return `#define ${table.name}(vma_index) (${element})`;
}

function loaderOf(types: CTypes, { name, layout }: Operand): { load: string; box: string } {
  if (layout.size <= MAX_CONVERTED_BYTES) return types.loaderOf(layout, name);
  const message =
    `The elements of ${describe(name)} are packed or have f16, bool or nullable, ` +
    `so transform takes them only up to ${MAX_CONVERTED_BYTES} bytes`;
  throw codedError('ERR_VMA_UNSUPPORTED', message);
}

function checkNames({ target, inputs, tables, params }: TransformShape): void {
  const taken = new Set(['i']);
  for (const [where, list] of Object.entries({ as: [target], inputs, tables, params })) {
    for (const { name } of list) {
      checkCName(name, where);
      for (const used of where === 'params' ? [name] : [name, checkCName(`${name}_t`, where)]) {
        if (taken.has(used)) {
          throw codedError(
            'ERR_VMA_INVALID_ARG',
            `The name ${describe(used)} in ${where} is taken`,
          );
        }
        taken.add(used);
      }
    }
  }
}

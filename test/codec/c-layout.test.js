// Random structs against a real compiler: sizeof, alignof, offsetof and the bytes of a value.
const { execFileSync } = require('node:child_process');
const { mkdtempSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { isWine, testIf } = require('../support/system');
const { sampleStructs } = require('./random-types');

const COUNT = 150;
const C_TYPES = { f16: 'uint16_t', f32: 'float', f64: 'double', bool: '_Bool' };

/** Adds the typedefs that a type needs to `lines`, and returns its name. */
function declare(type, lines) {
  const typedef = (base, suffix = '') => {
    const name = `t${lines.length}`;
    lines.push(`typedef ${base} ${name}${suffix};`);
    return name;
  };
  switch (type.kind) {
    case 'scalar':
      return C_TYPES[type.name] ?? `${type.name[0] === 'u' ? 'u' : ''}int${type.name.slice(1)}_t`;
    case 'array':
      return typedef(declare(type.element, lines), `[${type.length}]`);
    case 'struct': {
      const fields = type.fields.map((field, i) => `${declare(field, lines)} f${i};`);
      return typedef(`struct ${type.packed ? '__attribute__((packed))' : ''} {${fields.join('')}}`);
    }
    default:
      return typedef('uint8_t', `[${type.size}]`);
  }
}

/** Not every compiler has _Float16. The samples are normal halves, or zero. */
function halfBits(value) {
  const [single] = new Uint32Array(Float32Array.of(value).buffer);
  return value === 0 ? 0 : ((single >>> 16) & 0x8000) | (((single << 1) >>> 14) - (112 << 10));
}

function initializer(type, value) {
  switch (type.kind) {
    case 'scalar':
      if (type.name === 'f16') return halfBits(value);
      if (type.name[0] === 'f') return Object.is(value, -0) ? '-0.0' : value.toExponential(17);
      return `${BigInt.asUintN(64, BigInt(value))}ull`;
    case 'array':
      return `{${[...value].map((item) => initializer(type.element, item))}}`;
    case 'struct':
      return `{${type.fields.map((field, i) => initializer(field, value[`f${i}`]))}}`;
    default:
      return `{${[...Buffer.from(value)].join() || 0}}`;
  }
}

function program(samples) {
  const typedefs = [];
  const blocks = samples.map(({ type, value }) => {
    const name = declare(type, typedefs);
    const offsets = type.fields.map((_, i) => `offsetof(${name}, f${i})`);
    const figures = [`sizeof(${name})`, `_Alignof(${name})`, ...offsets];
    return `{
      static const ${name} value = ${initializer(type, value)};
      printf("${'%zu '.repeat(figures.length)}", ${figures});
      dump(&value, sizeof value);
    }`;
  });
  return `
    #include <stddef.h>
    #include <stdint.h>
    #include <stdio.h>
    ${typedefs.join('\n')}
    static void dump(const void* value, size_t size) {
      for (size_t i = 0; i < size; i++) printf("%02x", ((const uint8_t*)value)[i]);
      puts("");
    }
    int main(void) { ${blocks.join('\n')} }`;
}

function run(file, ...args) {
  return execFileSync(file, args, { encoding: 'utf8' });
}

function transcript(...flags) {
  return JSON.parse(run(process.execPath, ...flags, join(__dirname, 'transcript.js'), `${COUNT}`));
}

let fromCompiler;
let generated;

/** Wine has no C compiler. */
const testWithCompiler = testIf(!isWine);

beforeAll(() => {
  const folder = mkdtempSync(join(tmpdir(), 'vma-layout-'));
  try {
    const [source, binary] = [join(folder, 'layout.c'), join(folder, 'layout')];
    writeFileSync(source, program(sampleStructs(COUNT)));
    run(process.env.CC ?? 'cc', '-std=c11', '-w', source, '-o', binary);
    fromCompiler = run(binary).trim().split('\n');
  } finally {
    rmSync(folder, { recursive: true });
  }
  generated = transcript();
});

testWithCompiler('generated code agrees with the C compiler', () => {
  expect(generated.isGenerated).toBe(true);
  expect(generated.structs).toEqual(fromCompiler);
});

testWithCompiler(
  'so does the fallback where code generation is forbidden, with the same errors',
  () => {
    const fallback = transcript('--disallow-code-generation-from-strings');
    expect(fallback.isGenerated).toBe(false);
    expect(fallback.structs).toEqual(fromCompiler);
    expect(fallback.refusals).toEqual(generated.refusals);
  },
);

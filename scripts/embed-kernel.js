// Usage: node embed-kernel.js input.cl output.h constantName
// Turns a kernel file into a C++ constant, so that the addon needs no file beside it.
const { mkdirSync, readFileSync, writeFileSync } = require('node:fs');
const { dirname } = require('node:path');

const [input, output, name] = process.argv.slice(2);
const source = readFileSync(input, 'utf8');
mkdirSync(dirname(output), { recursive: true });
writeFileSync(
  output,
  `#pragma once\nconstexpr const char* ${name} = R"opencl(${source})opencl";\n`,
);

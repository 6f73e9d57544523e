// Prints the addon's source files for binding.gyp. CMakeLists.txt reads the same list.
const { readFileSync } = require('node:fs');
const { join } = require('node:path');

process.stdout.write(readFileSync(join(__dirname, '..', 'native', 'sources.txt')));

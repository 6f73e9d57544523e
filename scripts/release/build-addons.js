// Builds the addons that a release carries, and puts them in prebuilds/.
//   npm run build:addons                 for every system
//   npm run build:addons -- linux-x64    for those named
const { cpSync } = require('node:fs');
const { join } = require('node:path');
const { compileAddon } = require('./compile');
const { SYSTEMS } = require('./systems');

const PREBUILDS = join(__dirname, '..', '..', 'prebuilds');

/** @param {string[]} names */
async function main(names) {
  const known = Object.keys(SYSTEMS);
  if (!names.every((name) => known.includes(name))) {
    throw new Error(`Usage: npm run build:addons -- [${known.join('|')}]...`);
  }
  for (const system of names.length > 0 ? names : known) {
    const target = join(PREBUILDS, system, 'vma.node');
    cpSync(await compileAddon(system, 'vma'), target);
    console.log(`Built ${target}`);
  }
}

main(process.argv.slice(2)).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});

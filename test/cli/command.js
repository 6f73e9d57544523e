// Runs the `vma` program.
const { runNode } = require('../support/helpers');
const { allowing } = require('../support/system');

/** With a cold cache, a CPU driver takes a minute to compile all the programs, or more under load. */
const COMPILING_MILLIS = allowing(300_000);
const vma = (args, env) =>
  runNode(['dist/cli/main.js', ...args], { env, timeout: COMPILING_MILLIS });

async function json(args, env) {
  const { code, stdout, stderr } = await vma([args[0], '--json', ...args.slice(1)], env);
  expect({ code, problem: code === 0 ? '' : stderr + stdout }).toEqual({ code: 0, problem: '' });
  return JSON.parse(stdout);
}

module.exports = { COMPILING_MILLIS, json, vma };

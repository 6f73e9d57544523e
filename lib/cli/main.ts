#!/usr/bin/env node
// The `vma` program: picks the command, and turns its outcome into an exit code.
import { type Command, UsageError } from './command';
import { bench } from './commands/bench';
import { build } from './commands/build';
import { demo } from './commands/demo';
import { devices } from './commands/devices';
import { doctor } from './commands/doctor';
import { info } from './commands/info';
import { profile } from './commands/profile';
import { serve } from './commands/serve';
import { tune } from './commands/tune';
import { messageOf, table } from './format';
import { packageVersion } from './system';

const COMMANDS: readonly Command[] = [
  devices,
  doctor,
  info,
  demo,
  bench,
  tune,
  profile,
  serve,
  build,
];

function overview(): string {
  return [
    'Usage: vma <command> [options]',
    '',
    table(
      COMMANDS.map(({ name, summary }) => [name, summary]),
      '  ',
    ),
    '',
    "`vma <command> --help` lists a command's options; `vma --version` prints the version.",
  ].join('\n');
}

async function main([name = '--help', ...args]: string[]): Promise<boolean> {
  if (['--help', '-h', 'help'].includes(name)) {
    console.log(COMMANDS.find((command) => command.name === args[0])?.help() ?? overview());
    return true;
  }
  if (name === '--version') {
    console.log(packageVersion());
    return true;
  }
  const command = COMMANDS.find((candidate) => candidate.name === name);
  if (!command) throw new UsageError(`Unknown command '${name}'\n\n${overview()}`);
  return command.run(args);
}

// A reader such as `head` may close the pipe early. That is not an error.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit();
});

main(process.argv.slice(2)).then(
  (succeeded) => {
    if (!succeeded) process.exitCode = 1;
  },
  (error: unknown) => {
    console.error(`vma: ${messageOf(error)}`);
    process.exitCode = error instanceof UsageError ? 2 : 1;
  },
);

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Summary } from '../../profiler/session';
import { defineCommand, UsageError } from '../command';
import { formatProfile } from '../profile/print';
import type { RunRequest } from '../profile/runner';

export const profile = defineCommand({
  name: 'profile',
  summary: 'Run a script, and show where the cards spent their time',
  operands: { usage: 'script.js [-- its arguments]', max: Infinity },
  options: {
    trace: { value: 'FILE', help: 'Also write a trace for Perfetto or chrome://tracing' },
  },
  async run({ values, operands: [script, ...args], output }) {
    if (script === undefined) throw new UsageError('Name a script; see `vma profile --help`');
    if (!existsSync(script)) throw new UsageError(`There is no file '${script}'`);

    const folder = mkdtempSync(join(tmpdir(), 'vma-profile-'));
    try {
      const request: RunRequest = {
        script: resolve(script),
        args,
        summaryPath: join(folder, 'summary.json'),
        tracePath: values.trace === undefined ? undefined : resolve(values.trace),
      };
      const ending = await runScript(request, output.isJson);
      if (!existsSync(request.summaryPath)) {
        throw new Error(`The script ended with ${ending} and left no profile`);
      }
      const summary = JSON.parse(readFileSync(request.summaryPath, 'utf8')) as Summary;
      output.text(formatProfile(summary));
      output.data(summary);
      if (ending !== 0) throw new Error(`The script ended with ${ending}`);
      if (request.tracePath) output.text(`\nTrace: ${request.tracePath}`);
      return true;
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  },
});

/** Resolves to the exit code, or to the signal that ended it. */
async function runScript(request: RunRequest, keepStdoutClear: boolean): Promise<number | string> {
  const runner = join(__dirname, '..', 'profile', 'runner.js');
  const child = spawn(process.execPath, [...process.execArgv, runner, JSON.stringify(request)], {
    stdio: ['inherit', keepStdoutClear ? process.stderr : 'inherit', 'inherit'],
  });

  // The terminal sends Ctrl-C to the script as well. A second one ends a script that is too busy to
  // notice.
  let interrupts = 0;
  const onInterrupt = (): unknown => ++interrupts > 1 && child.kill('SIGKILL');
  const onTerminate = (): unknown => child.kill('SIGTERM');
  process.on('SIGINT', onInterrupt).on('SIGTERM', onTerminate);
  try {
    const [code, signal] = await once(child, 'close');
    return signal ?? code;
  } finally {
    process.off('SIGINT', onInterrupt).off('SIGTERM', onTerminate);
  }
}

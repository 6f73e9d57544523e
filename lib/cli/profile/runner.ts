// The process of `vma profile`: records, runs the script as the main module, and reports at exit.
import { appendFileSync, writeFileSync } from 'node:fs';
import { runMain } from 'node:module';
import { constants } from 'node:os';
import { chromeTrace } from '../../profiler/chrome-trace';
import { Session } from '../../profiler/session';
import { messageOf } from '../format';

export interface RunRequest {
  script: string;
  args: string[];
  summaryPath: string;
  tracePath?: string;
}

const { script, args, summaryPath, tracePath } = JSON.parse(process.argv[2]) as RunRequest;

function start(): Session {
  // Written now, so that a bad path fails before the script runs.
  if (tracePath !== undefined) writeFileSync(tracePath, '');
  return new Session();
}

function report(session: Session): void {
  const { summary, logs } = session.stop();
  writeFileSync(summaryPath, JSON.stringify(summary));
  if (tracePath === undefined) return;
  for (const piece of chromeTrace(logs)) appendFileSync(tracePath, piece);
}

function orExit<R>(step: () => R): R {
  try {
    return step();
  } catch (error) {
    console.error(`vma: ${messageOf(error)}`);
    return process.exit(1);
  }
}

const session = orExit(start);
process.once('exit', () => orExit(() => report(session)));

// A process that a signal ends emits no 'exit' event, so these signals are turned into an exit,
// unless the script has a listener of its own.
for (const signal of ['SIGINT', 'SIGTERM'] as const) {
  process.on(signal, () => {
    if (process.listenerCount(signal) === 1) process.exit(128 + constants.signals[signal]);
  });
}

process.argv = [process.execPath, script, ...args];
runMain(script);

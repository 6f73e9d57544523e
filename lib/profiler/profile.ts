import { writeFile } from 'node:fs/promises';
import { checkFunction } from '../checks';
import { invalidArgument } from '../errors';
import { chromeTrace } from './chrome-trace';
import { Session, type Summary } from './session';

export interface Profile<R> extends Summary {
  result: R;
  /** Writes a trace for Perfetto or chrome://tracing, with a track for each engine. */
  saveTrace(path: string): Promise<void>;
}

/**
 * Runs `work`, and says where the cards spent their time meanwhile, for all threads.
 *
 * @example
 * const { kernels, saveTrace } = await profile(() => array.sort());
 * await saveTrace('sort.json');
 */
export async function profile<R>(work: () => R | Promise<R>): Promise<Profile<R>> {
  checkFunction('work', work);
  const session = new Session();
  let result: R;
  try {
    result = await work();
  } catch (error) {
    session.drop();
    throw error;
  }
  const { summary, logs } = session.stop();
  return {
    result,
    ...summary,
    async saveTrace(path) {
      if (typeof path !== 'string') throw invalidArgument('path', "a file's path", path);
      await writeFile(path, chromeTrace(logs));
    },
  };
}

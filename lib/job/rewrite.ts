import type { ArrayCore } from '../array/core';
import { runCall } from '../array/schedule/call';
import type { Routine } from '../array/schedule/task';
import type { Span } from '../checks';
import type { Slice } from '../native-job';
import { Job } from './job';

export interface Rewrite<T> {
  /** The operation's, for messages. */
  name: string;
  core: ArrayCore<T>;
  /** The elements that it changes. */
  span: Span;
  /**
   * For work that takes long and passes through states that nobody may see. It waits until no thread
   * is saving the array, and meanwhile this thread's sync calls on the array are refused.
   */
  exclusive?: boolean;
  alsoReads?: readonly ArrayCore<unknown>[];
}

/**
 * Makes a call that changes an array with one job. `plan` runs when the call's turn has come. It may
 * wait for programs, and adds the commands, and the uses of any other arrays.
 */
export function rewrite<T>(
  { name, core, span, exclusive = false, alsoReads = [] }: Rewrite<T>,
  plan: (job: Job, target: Slice) => Routine<void> | void,
): Promise<void> {
  const options = {
    array: core.schedule,
    effect: 'writes',
    alsoReads: alsoReads.map((other) => other.schedule),
    exclusive,
    staysAwake: exclusive && core.isOnGpus,
  } as const;
  return runCall(options, function* (call) {
    const job = new Job(name);
    yield* plan(job, job.use(core, span, exclusive ? 'exclusive' : 'write')) ?? [];
    const running = yield* call.submitWhenFree<void>((done) => {
      core.schedule.guards.admitWrite(span);
      return job.start(done);
    });
    return running.toPromise();
  });
}

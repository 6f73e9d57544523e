import type { ArrayCore } from '../array/core';
import { type Call, runCall } from '../array/schedule/call';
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
 * Runs when the call's turn has come. It may wait for programs, and adds the commands, and the uses of
 * any other arrays.
 */
type Planner = (job: Job, target: Slice) => Routine<void> | undefined;

/** Makes a call that changes an array with one job. */
export function rewrite<T>(what: Rewrite<T>, plan: Planner): Promise<void> {
  const { core, exclusive = false, alsoReads } = what;
  const options = {
    array: core.schedule,
    effect: 'writes',
    alsoReads: alsoReads?.map((other) => other.schedule),
    exclusive,
    staysAwake: exclusive && core.isOnGpus,
  } as const;
  core.expectJob();
  return runCall(options, (call) => planAndSubmit(call, what, plan));
}

function* planAndSubmit<T>(
  call: Call,
  { name, core, span, exclusive }: Rewrite<T>,
  plan: Planner,
): Routine<Promise<void>> {
  const job = new Job(name);
  const planning = plan(job, job.use(core, span, exclusive ? 'exclusive' : 'write'));
  if (planning) yield* planning;
  const start: typeof job.start = (done) => {
    core.schedule.guards.admitWrite(span);
    return job.start(done);
  };
  const running = yield* call.submitWhenFree(start);
  return running.toPromise();
}

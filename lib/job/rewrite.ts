import type { ArrayCore } from '../array/core';
import { type Call, runCall } from '../array/schedule/call';
import { AWAKE_MILLIS } from '../array/schedule/submission';
import type { Routine } from '../array/schedule/task';
import { checkRange, type Span } from '../checks';
import type { ArrayRange } from '../native-job';
import { IdleJobs } from './idle-jobs';
import { Job } from './job';

export interface Rewrite<T> {
  /** The operation's, for messages. */
  name: string;
  core: ArrayCore<T>;
  /** The elements that it changes. */
  span: Span;
  alsoReads?: readonly ArrayCore<unknown>[];
  /** Lets the job serve later calls with the same name, arrays and span, and the same key. */
  reuse?: Reuse | undefined;
}

export interface Reuse {
  key: string;
  /** Bytes that the commands point to, and that may differ from call to call. */
  values?: readonly Uint8Array[];
}

interface PlannedJob {
  job: Job;
  values: readonly Uint8Array[];
  /** Two attachments of one array have the same id, and a job can use only its own. */
  alsoReads: readonly ArrayCore<unknown>[];
}

const idleJobs = new IdleJobs<PlannedJob>();

/**
 * Runs when the call's turn has come. It may wait for programs, and adds the commands, and the uses of
 * any other arrays.
 */
type Planner = (job: Job, target: ArrayRange) => Routine<void> | undefined;

/** Makes a call that changes an array with one job. */
export function rewrite<T>(what: Rewrite<T>, plan: Planner): Promise<void> {
  const { core, span, alsoReads } = what;
  checkRange(span, core.length); // The options' getters may have shrunk the array.
  const options = {
    array: core.schedule,
    effect: 'writes',
    alsoReads: alsoReads?.map((other) => other.schedule),
    // While it waits for another array, a callback there may write anything to this one.
    writesOnly: alsoReads?.length ? undefined : span,
    awakeMillis: core.isOnGpus ? AWAKE_MILLIS.job : undefined,
  } as const;
  core.expectJob();
  return runCall(options, (call) => planAndSubmit(call, what, plan));
}

function* planAndSubmit<T>(call: Call, what: Rewrite<T>, plan: Planner): Routine<Promise<void>> {
  const { name, core, span, reuse, alsoReads = [] } = what;
  const key = `${name} ${span.start} ${span.count} ${reuse?.key} ${alsoReads.map((it) => it.id)}`;
  const idle = reuse && idleJobs.take(core, key);
  const fits = idle?.alsoReads.every((other, n) => other === alsoReads[n]);
  const planned = idle && fits ? idle : yield* planAnew(what, plan);
  reuse?.values?.forEach((bytes, n) => planned.values[n].set(bytes));

  const running = call.submit((done) => {
    core.schedule.guards.admitWrite(span);
    return planned.job.start((error) => {
      if (reuse && !error) idleJobs.keep(core, key, planned);
      done(error);
    });
  });
  return running.toPromise();
}

function* planAnew<T>(what: Rewrite<T>, plan: Planner): Routine<PlannedJob> {
  const { name, core, span, reuse, alsoReads = [] } = what;
  const job = new Job(name);
  const planning = plan(job, job.use(core, span, 'write'));
  if (planning) yield* planning;
  return { job, values: reuse?.values ?? [], alsoReads };
}

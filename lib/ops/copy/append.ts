// Appends one array to another, or to itself.
import { sealBatches } from '../../array/batch/queued-batch';
import type { ArrayCore } from '../../array/core';
import type { Growth } from '../../array/growth';
import { runCall, submitting } from '../../array/schedule/call';
import { mayCallBack } from '../../array/schedule/call-queue';
import { Job } from '../../job/job';
import { rewrite } from '../../job/rewrite';
import { planCopy, planCopyAtOnce, sourceFor } from './copy';

export async function appendArray<T>(
  core: ArrayCore<T>,
  growth: Growth<T>,
  array: unknown,
): Promise<number> {
  growth.checkResizable();
  const from = sourceFor(core, array) as ArrayCore<T>;
  const source = { core: from, span: from.spanOf({}) };
  const alsoReads = [from as ArrayCore<unknown>];
  if (!core.shared && !mayCallBack()) {
    sealBatches(); // Else a later update's callback could come before the copy.
    return growth.extendAsync(source.span.count, (span) =>
      rewrite({ name: 'an append', core, span, alsoReads }, (job) =>
        planCopy(job, source, { core, span }),
      ),
    );
  }

  // Other threads and earlier calls' callbacks see the new range, so its copy can't wait in the queue.
  from.schedule.admit(false);
  from.spanOf(source.span);
  return growth.extendAsync(source.span.count, async (span, options) => {
    const job = new Job('an append');
    job.use(core, span, 'write');
    planCopyAtOnce(job, source, { core, span });
    return runCall({ ...options, alsoReads: [from.schedule] }, submitting(job.start));
  });
}

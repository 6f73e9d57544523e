// Finds the groups of a range, on its cards and on the host.
//
// Nobody knows beforehand how many groups there are. The first attempt has room for a few, or for as
// many as the last such call found, and ends early if that is too little. A sketch then estimates them.
import type { ArrayCore } from '../../array/core';
import type { Call } from '../../array/schedule/call';
import { resultOf, resultsOf, type Routine } from '../../array/schedule/task';
import { allocateBytes } from '../../codec/memory';
import { codedError, type CodedError } from '../../errors';
import { runOnHost } from '../../job/host-loop';
import { Job } from '../../job/job';
import type { Subject } from '../../job/query';
import { rangesOf } from '../../job/shards';
import { shapeKeyOf, Sweep } from '../../job/sweep';
import { memoized } from '../../util/memoized';
import {
  attempt,
  costOfElement,
  FIRST_ROOM,
  type Groups,
  LOCAL_GROUPS,
  type Search,
} from './attempt';
import { groupPrograms, groupVariantFor, runsOn } from './card/program';
import { estimateKeys, sketchKeys } from './card/sketch';
import { checkResultFits, type Grouping } from './grouping';
import { rowsOf } from './host/rows';
import { HostTable } from './host/table';
import { type GroupPlan, planOf } from './layout';

/** Five times the sketch's standard error. */
const MARGIN = 1.04;
const MAX_REMEMBERED = 64;

/** For each array, the number of groups that each question lately had, if they were many. */
const rememberedFor = memoized<ArrayCore<unknown>, Map<string, number>>(() => new Map());

export function* findGroups<T>(
  name: string,
  call: Call,
  subject: Subject<T>,
  grouping: Grouping,
): Routine<Groups> {
  const { core, span, predicate } = subject;
  const ranges = rangesOf(core, span);
  if (ranges.length === 0) return { count: 0, rows: allocateBytes(0) };
  const elements = ranges.reduce((sum, { count }) => sum + count, 0);
  const plan = planOf(grouping, core.elementBytes, elements);
  const selections = ranges.map((range) => ({ range, predicate }));
  const onCards = selections.filter(({ range }) => runsOn(range.shard.card, plan));
  const builds = onCards.map((it) =>
    groupPrograms.prepare(it.range.shard.card, groupVariantFor(it, plan)),
  );

  let host: HostTable | undefined;
  for (const selection of selections.filter((it) => !onCards.includes(it))) {
    host ??= new HostTable(plan);
    yield* runOnHost(call, subject, { ...selection, costInBytes: costOfElement(FIRST_ROOM) }, host);
  }
  if (host && onCards.length === 0) return { count: host.groups, rows: yield* rowsOf(host) };

  const programs = yield* resultsOf(builds);
  const shards = onCards.map((selection, n) => ({ selection, program: programs[n] }));
  const search = { name, call, subject, plan, shards, host };
  return yield* findOnCards(search, Math.min(elements, possibleKeysOf(plan)));
}

function* findOnCards<T>(search: Search<T>, most: number): Routine<Groups> {
  const remembered = rememberedFor(search.subject.core as ArrayCore<unknown>);
  const question = questionOf(search);
  const last = remembered.get(question) ?? 0;
  remembered.delete(question);

  const firstRoom = Math.max(roomFor(last), FIRST_ROOM + (search.host?.groups ?? 0));
  let groups: Groups | undefined;
  try {
    groups = yield* attempt(search, Math.min(firstRoom, most), last);
  } catch (error) {
    // There may be fewer groups now, so only a fresh estimate is a reason to refuse.
    if ((error as CodedError).code !== 'ERR_VMA_OUT_OF_MEMORY') throw error;
  }
  // An estimate falls short by bad luck, or because another thread has written since.
  for (let spare = 1; !groups; spare *= 2) {
    const estimate = yield* estimateGroups(search);
    checkResultFits(search.plan.grouping, estimate / MARGIN);
    const wanted = spare * roomFor(estimate + (search.host?.groups ?? 0));
    try {
      groups = yield* attempt(search, Math.min(wanted, most), estimate);
    } catch (error) {
      throw explained(search, estimate, error as CodedError);
    }
    if (!groups && wanted > 2 * most) {
      throw codedError('ERR_VMA_DEVICE', `A card has found more groups than there can be`);
    }
  }

  if (remembered.size === MAX_REMEMBERED) remembered.clear();
  if (groups.count > LOCAL_GROUPS) remembered.set(question, groups.count);
  return groups;
}

/** Of the elements on cards. */
function* estimateGroups<T>({ name, call, subject, plan, shards }: Search<T>): Routine<number> {
  const job = new Job(name);
  job.use(subject.core, subject.span, 'read');
  const sketches = shards.map(({ selection, program }) =>
    sketchKeys(
      new Sweep(job.on(selection.range.shard.card), program, {
        ...selection,
        costInBytes: costOfElement(0),
      }),
      plan,
    ),
  );
  yield* resultOf(call.submit(job.start));
  return estimateKeys(sketches);
}

function roomFor(groups: number): number {
  return Math.ceil(groups * MARGIN) + 16;
}

function possibleKeysOf({ layout }: GroupPlan): number {
  const valuesOf = layout.parts.map((it) => 2 ** (8 * it.bytes) + Number(it.isNullable));
  return valuesOf.reduce((product, values) => product * values, 1);
}

/** Equal for calls that have the same keys, and conditions that differ only in their bounds. */
function questionOf<T>({ plan, subject }: Search<T>): string {
  const keys = plan.grouping.keys.map((it) => `${it.operand.offset}/${it.buckets?.width}`);
  return `${keys.sort()} ${shapeKeyOf(subject.predicate, undefined)}`;
}

function explained<T>({ name }: Search<T>, estimate: number, error: CodedError): Error {
  if (error?.code !== 'ERR_VMA_OUT_OF_MEMORY') return error;
  const message = `${name} has too many groups for the free memory, about ${estimate}. ${error.message}`;
  return codedError(error.code, message, { cause: error });
}

// Lets searches share a pass over the array.
//
// A pass begins when the code that asked for it has run, and the last pass of its kind has ended. Until
// then, other calls that differ only in their queries join it. The first call keeps its place in the
// order for all of them: no write of this thread's can come between it and one that joins.
import type { ArrayCore } from '../../array/core';
import type { Call } from '../../array/schedule/call';
import { Latch, type Outcome, resultOf, type Routine, Task } from '../../array/schedule/task';
import type { Span } from '../../checks';
import { packPredicate } from '../../job/conditions/predicate';
import { runRanking } from '../../job/query';
import { memoized } from '../../util/memoized';
import { onAbort } from '../../util/on-abort';
import { MAX_QUERIES_AT_ONCE, type Question } from './card/plan';
import { type Answers, searchShards } from './search';

/** Calls with a k up to this share passes. Others do so only with those of the same k. */
const SMALL_K = 128;
const MAX_SHARED_RESULTS = 2 ** 20;

/** For each array, the newest pass of each kind that has not ended. */
const newestPasses = memoized<object, Map<string, Pass>>(() => new Map());

/** One call. */
class Member {
  readonly question: Question;
  readonly answers: Promise<Answers>;
  resolve!: (answers: Answers) => void;
  reject!: (error: unknown) => void;
  pass: Pass | undefined;

  constructor(question: Question) {
    this.question = question;
    this.answers = new Promise((resolve, reject) => Object.assign(this, { resolve, reject }));
  }
}

class Pass {
  /** Those that wait for its answers. */
  readonly members = new Set<Member>();
  /** Ends the call that runs it. Undefined if that call has no signal, and so never leaves. */
  readonly cancellation: AbortController | undefined;
  work: Outcome<Answers> | undefined;
  #previous: Outcome | undefined;
  #asked: Member[] | undefined;
  #queries = 0;

  constructor(previous: Pass | undefined, cancellation: AbortController | undefined) {
    this.#previous = previous?.work;
    this.cancellation = cancellation;
  }

  hasRoomFor({ question }: Member): boolean {
    const isOpen = !this.#asked && this.members.size > 0;
    const queries = this.#queries + question.queries.length;
    return isOpen && queries <= MAX_QUERIES_AT_ONCE && queries * question.k <= MAX_SHARED_RESULTS;
  }

  add(member: Member): void {
    member.pass = this;
    this.members.add(member);
    this.#queries += member.question.queries.length;
  }

  /** Gives the answers of all members in a row. */
  *run<T>(call: Call, extent: { core: ArrayCore<T>; span: Span }): Routine<Answers> {
    const restOfCaller = new Latch();
    queueMicrotask(() => restOfCaller.finish());
    yield restOfCaller;
    if (this.#previous) yield this.#previous;
    this.#previous = undefined;

    this.#asked ??= [...this.members];
    if (this.members.size === 0) return [];
    const questions = this.#asked.map(({ question }) => question);
    const queries = questions.flatMap((question) => question.queries);
    const k = Math.max(...questions.map((question) => question.k));
    return yield* searchShards(call, extent, { ...questions[0], queries, k });
  }

  deliver(answers: Answers): void {
    let first = 0;
    for (const { question, resolve } of this.#asked ?? []) {
      const own = answers.slice(first, (first += question.queries.length));
      resolve(own.map((list) => (list.length > question.k ? list.slice(0, question.k) : list)));
    }
  }

  fail(error: unknown): void {
    for (const member of this.members) member.reject(error);
    this.members.clear();
  }
}

export function searchInPass<T>(
  core: ArrayCore<T>,
  { span, signal }: { span: Span; signal: AbortSignal | undefined },
  question: Question,
): Promise<Answers> {
  signal?.throwIfAborted();
  const passes = newestPasses(core);
  const kind = kindOf(span, question);
  const member = new Member(question);
  // The user's signal must not end a pass that others wait for.
  const cancellation = signal && new AbortController();
  let own: Pass | undefined;

  function* joinOrRun(call: Call): Routine<Answers | Promise<undefined>> {
    const newest = passes.get(kind);
    if (!own && (member.pass || newest?.hasRoomFor(member))) {
      if (!member.pass) newest?.add(member);
      return member.answers.then(() => undefined);
    }
    if (!own) {
      own = new Pass(newest, cancellation);
      own.add(member);
      passes.set(kind, own);
    }
    own.work = Task.start(own.run(call, { core, span }));
    return yield* resultOf(own.work);
  }

  function leave(): void {
    const { pass } = member;
    member.reject(signal?.reason);
    pass?.members.delete(member);
    const ended = pass ? pass.members.size === 0 && pass.cancellation : cancellation;
    if (ended) ended.abort(signal?.reason);
  }

  const stopListening = signal && onAbort(signal, leave);
  const end = (): void => {
    stopListening?.();
    if (passes.get(kind) === own) passes.delete(kind);
  };
  runRanking<T, Answers | undefined>(core, cancellation?.signal, joinOrRun).then(
    (answers) => {
      end();
      own?.deliver(answers as Answers);
    },
    (error) => {
      end();
      own?.fail(error);
      member.reject(error);
    },
  );
  return member.answers;
}

/** Equal for calls that can share a pass. */
function kindOf(span: Span, { search, predicate, k }: Question): string {
  const tests = Buffer.from(packPredicate(predicate, search.elementBytes)).toString('latin1');
  return `${JSON.stringify([span, search, Math.max(k, SMALL_K), predicate.first])} ${tests}`;
}

import { Submission } from '../../array/schedule/submission';
import { type Outcome, resultOf, type Routine, Task } from '../../array/schedule/task';
import type { Card } from '../../cards/card';
import type { CodedError } from '../../errors';
import { loadAddon, type NativeProgram } from '../../native';

const MAX_PROGRAMS = 256;

/** This thread's programs of one kind, on all cards. Calls that need the same one share its build. */
export class ProgramCache<P> {
  /** The most recently used last. */
  readonly #builds = new Map<string, Outcome<P>>();

  /** `key` stands for the program's text, which `build` writes only if it is needed. */
  get(card: Card, key: string, build: () => Routine<P>): Outcome<P> {
    const name = `${card.id} ${key}`;
    const known = this.#builds.get(name);
    const outcome = known ?? Task.start(build());
    this.#builds.delete(name);
    this.#builds.set(name, outcome);
    if (known) return known;

    if (this.#builds.size > MAX_PROGRAMS) {
      this.#builds.delete(this.#builds.keys().next().value as string);
    }
    outcome.whenOver(() => {
      if (isWorthRetrying(outcome)) this.#builds.delete(name);
    });
    return outcome;
  }
}

/** Compiles on a thread of the engine's that neither copies nor runs jobs. */
export function compile(card: Card, source: string, optimizes = true): Routine<NativeProgram> {
  return resultOf(
    new Submission<NativeProgram>((done) => loadAddon().compile(card.id, source, optimizes, done)),
  );
}

/** A driver that has given wrong answers will do so again. Any other failure may pass. */
function isWorthRetrying(outcome: Outcome): boolean {
  try {
    outcome.take();
    return false;
  } catch (error) {
    return (error as CodedError).code !== 'ERR_VMA_UNSUPPORTED';
  }
}

// The built-in programs. None serves a user's array before it has given a known answer on its card.
import { debuglog } from 'node:util';
import { Submission } from '../../array/schedule/submission';
import { type Outcome, resultOf, type Routine } from '../../array/schedule/task';
import { type Card, driverOf, warnOfMiscompilation } from '../../cards/card';
import { type CodedError, codedError } from '../../errors';
import { type CommandList, Job, type Kernels } from '../job';
import { Field, Ranking } from '../kernel-types';
import doubleKernels from '../kernels/doubles.cl';
import fieldKernels from '../kernels/field.cl';
import { cutsLoops, withLoopGuards } from './loop-guard';
import { type FastPaths, fastPathsOf, policyOf, PORTABLE } from '../policy';
import { compile, ProgramCache } from './program-cache';

/** One build of a program. `V`, its variant, is plain data that says what it is specialized for. */
export interface Program<V> extends Kernels {
  readonly variant: V;
  /** Its source has them as the macros LOOKS_BACK and HAS_PTX. */
  readonly fastPaths: FastPaths;
}

export interface ProgramDefinition<V> {
  /** For messages. */
  name: string;
  /**
   * Whether this variant has code for the card's fast paths. If that doesn't build, or fails its
   * self-test, the portable code is taken.
   */
  hasFastPaths?(variant: V): boolean;
  /** The engine then sets the kernels' arguments, so they get no loop guard. Their loops must be short. */
  isLaunchedByEngine?: boolean;
  /** Macros that come first. `Bits` is `ulong` unless it is among them: see kernels/field.cl. */
  macros?(variant: V): Record<string, string | number>;
  /** OpenCL C, in parts that follow kernels/field.cl. */
  source(variant: V): readonly string[];
  /**
   * Plans work on a little scratch memory, each trial in a list of its own. Returns for each trial
   * a function that says, once the job has ended, whether the answer is right.
   */
  selfTest(program: Program<V>, newList: () => CommandList): Verdict[];
  /** The variants that `vma doctor` tries. */
  examples: readonly V[];
}

export type Verdict = () => boolean;

type Recipe<V> = Pick<Program<V>, 'variant' | 'fastPaths'>;

const log = debuglog('vma');

/** Kernels add up a group's values in 32 rows. */
const MIN_GROUP_SIZE = 64;

export class ProgramFamily<V> {
  /** Every family that has been defined. */
  static readonly all: ProgramFamily<unknown>[] = [];
  readonly definition: ProgramDefinition<V>;
  readonly #cache = new ProgramCache<Program<V>>();

  constructor(definition: ProgramDefinition<V>) {
    this.definition = definition;
    ProgramFamily.all.push(this as ProgramFamily<unknown>);
  }

  /** Mostly it is over already. It fails with ERR_VMA_UNSUPPORTED if the driver miscompiles it. */
  prepare(card: Card, variant: V): Outcome<Program<V>> {
    return this.#cache.get(card, JSON.stringify(variant), () => this.#build(card, variant));
  }

  *#build(card: Card, variant: V): Routine<Program<V>> {
    const { name } = this.definition;
    const fast = yield* this.#tryFastPaths(card, variant);
    if (fast) return fast;
    for (const optimizes of [true, false]) {
      const program = yield* this.#buildAndTest(card, { variant, fastPaths: PORTABLE }, optimizes);
      if (!program) continue;
      if (!optimizes) warnOfMiscompilation(card, name);
      return program;
    }
    const message =
      `${driverOf(card)} gives wrong answers for the ${name} kernels, also without its optimizer. ` +
      'Nothing was changed. Update the driver, or use another card.';
    throw codedError('ERR_VMA_UNSUPPORTED', message);
  }

  /** An older card lacks some instructions, so a failure here is no fault. */
  *#tryFastPaths(card: Card, variant: V): Routine<Program<V> | undefined> {
    const fastPaths = fastPathsOf(card);
    const hasAny = fastPaths.looksBack || fastPaths.hasPtx;
    if (!hasAny || !this.definition.hasFastPaths?.(variant)) return undefined;
    try {
      return yield* this.#buildAndTest(card, { variant, fastPaths }, true);
    } catch (error) {
      const { code } = error as CodedError;
      if (code !== 'ERR_VMA_KERNEL_BUILD' && code !== 'ERR_VMA_UNSUPPORTED') throw error;
      log('%s takes the portable path on %s: %s', this.definition.name, card.name, error);
      return undefined;
    }
  }

  /** Undefined if it gives a wrong answer. */
  *#buildAndTest(
    card: Card,
    recipe: Recipe<V>,
    optimizes: boolean,
  ): Routine<Program<V> | undefined> {
    const { name } = this.definition;
    const { program, fits } = yield* this.#compileToFit(card, recipe, optimizes);
    const job = new Job(`the self-test of ${name}`, { isSelfTest: true });
    const verdicts = this.definition.selfTest(program, () => job.on(card));
    try {
      yield* resultOf(new Submission(job.start));
    } catch (cause) {
      const { code } = cause as CodedError;
      if (fits || code === 'ERR_VMA_OUT_OF_MEMORY' || code === 'ERR_VMA_UNSUPPORTED') throw cause;
      throw this.#tooSmall(card, { cause });
    }
    if (verdicts.every((isRight) => isRight())) return program;
    log('%s fails its self-test on %s: %j', name, card.name, recipe);
    return undefined;
  }

  /**
   * A kernel may take fewer work-items than its card does, which shows only once it is built. The
   * smallest group is tried even if the driver says that it doesn't fit, and the self-test decides:
   * Rusticl 22.3 says 32 for every kernel, and runs larger groups.
   */
  *#compileToFit(
    card: Card,
    recipe: Recipe<V>,
    optimizes: boolean,
  ): Routine<{ program: Program<V>; fits: boolean }> {
    const policy = policyOf(card);
    const guardsLoops = cutsLoops(card) && !this.definition.isLaunchedByEngine;
    for (let { groupSize } = policy; groupSize >= MIN_GROUP_SIZE; groupSize /= 2) {
      const source = this.#write(card, recipe, groupSize);
      const built = yield* compile(card, guardsLoops ? withLoopGuards(source) : source, optimizes);
      if (built.localBytes > policy.localMemoryBytes) continue;
      const fits = built.maxGroupSize >= groupSize;
      if (fits || groupSize === MIN_GROUP_SIZE) {
        return { program: { handle: built.handle, groupSize, guardsLoops, ...recipe }, fits };
      }
    }
    throw this.#tooSmall(card);
  }

  #tooSmall(card: Card, options?: ErrorOptions): Error {
    const message =
      `The ${this.definition.name} kernels need work-groups of ${MIN_GROUP_SIZE} with 8 KiB of ` +
      `local memory, which ${card.name} doesn't give them`;
    return codedError('ERR_VMA_UNSUPPORTED', message, options);
  }

  #write(card: Card, { variant, fastPaths }: Recipe<V>, groupSize: number): string {
    const { hasDoubles, unrolls } = policyOf(card);
    const macros = {
      Bits: 'ulong',
      GROUP: groupSize,
      HAS_DOUBLES: Number(hasDoubles),
      LOOKS_BACK: Number(fastPaths.looksBack),
      HAS_PTX: Number(fastPaths.hasPtx),
      UNROLL: unrolls ? '_Pragma("unroll")' : '',
      ...this.definition.macros?.(variant),
    };
    return [
      ...Object.entries(macros).map(([name, text]) => `#define ${name} ${text}`),
      Field.declaration,
      Ranking.declaration,
      doubleKernels,
      fieldKernels,
      ...this.definition.source(variant),
    ].join('\n');
  }
}

// Mesa's llvmpipe counts the turns of all of a work-item's loops, and past a limit ends them without a
// word. No plan can foresee every count, so there each kernel checks for itself and sets a flag.
import { type Card, driverOf } from '../../cards/card';
import { codedError } from '../../errors';
import type { Predicate } from '../conditions/predicate';
import guard from '../kernels/loop_guard.cl';
import { policyOf } from '../policy';

/** From its name to the first brace that begins a line. */
const KERNEL = /^(KERNEL \w+\([^)]*)\) \{$(.*?)^\}/gms;
/** Generous guesses at the turns for an element, for each of its bytes, and for each test of it. */
const TURNS = { element: 128, byte: 16, test: 16 };

export function cutsLoops(card: Card): boolean {
  return policyOf(card).mostLoopTurns < Infinity;
}

/** How many a work-item of a sweep may take, so that its loops are seldom cut short. */
export function mostElementsPerItem(
  { card, elementBytes }: { card: Card; elementBytes: number },
  { tests }: Predicate,
): number {
  let turns = TURNS.element + TURNS.byte * elementBytes;
  for (const test of tests) {
    turns += TURNS.test + (test.mode === 'bytesEqual' ? test.operand.length : 0);
  }
  return policyOf(card).mostLoopTurns / turns;
}

/** Gives each KERNEL of a built-in program the flag as its last parameter, and the check. */
export function withLoopGuards(source: string): string {
  const guarded = source.replace(KERNEL, (_, head: string, body: string) => {
    const checked = body.replaceAll('return;', '{ VMA_CHECK_LOOPS; return; }');
    return `${head} VMA_GUARD_PARAMETER) {${checked}VMA_CHECK_LOOPS; }`;
  });
  return guard + guarded;
}

export function loopsCutShort(card: Card, { hasWritten }: { hasWritten: boolean }): Error {
  const message =
    `${driverOf(card)} ends a work-item's loops after ${policyOf(card).mostLoopTurns} turns, and ` +
    `this call needs more. ${hasWritten ? 'What it has written is wrong. ' : ''}Use another card.`;
  return codedError('ERR_VMA_UNSUPPORTED', message);
}

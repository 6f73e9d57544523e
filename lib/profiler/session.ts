// One recording, from its start to its figures.
import { hitRatioOf, threadLookups } from '../array/cache/hit-counts';
import { checkCard } from '../cards/card';
import { loadAddon, type NativeCardLog, type NativeLog } from '../native';
import { type CardProfile, type KernelProfile, profileCard, profileKernels } from './figures';
import { describeKernel } from './kernel';
import { type CardLog, type Command, ENGINES } from './log';

export interface Summary {
  wallMicros: number;
  /** The log filled up, and the cards' figures end at that moment. */
  truncated: boolean;
  /** The profiling thread's accesses to single elements, on all arrays. */
  cache: { hits: number; misses: number; hitRatio: number };
  /** The cards that ran a command, in the depot's order. */
  cards: CardProfile[];
  kernels: KernelProfile[];
}

/** Recording stops after this many commands, which take about 100 MiB. */
const MAX_COMMANDS = 1_000_000;
/** How many numbers describe one command in `NativeCardLog.commands`. */
const COLUMNS = 7;

export class Session {
  readonly #lookupsBefore = threadLookups();
  readonly #recording = loadAddon().startRecording(MAX_COMMANDS);

  /** Ends the recording, and discards its log. */
  drop(): void {
    loadAddon().dropRecording(this.#recording);
  }

  stop(): { summary: Summary; logs: CardLog[] } {
    const lookups = threadLookups();
    const hits = lookups.hits - this.#lookupsBefore.hits;
    const misses = lookups.misses - this.#lookupsBefore.misses;
    const log = loadAddon().stopRecording(this.#recording);
    const logs = log.cards
      .filter(({ commands }) => commands.length > 0)
      .map((card) => decode(card, log));
    const summary = {
      wallMicros: log.wallMicros,
      truncated: log.full,
      cache: { hits, misses, hitRatio: hitRatioOf(hits, misses) },
      cards: logs.map((cardLog) => profileCard(cardLog, log.wallMicros)),
      kernels: profileKernels(logs),
    };
    return { summary, logs };
  }
}

function decode({ id, computeUnits, commands: rows }: NativeCardLog, log: NativeLog): CardLog {
  const { name, kind } = checkCard('card', { id });
  const kernels = log.kernels.map((it) => describeKernel(it.name, it.code, computeUnits));
  const commands: Command[] = [];
  for (let at = 0; at < rows.length; at += COLUMNS) {
    const [number, start, end, bytes, kernel, groups, groupSize] = rows.subarray(at, at + COLUMNS);
    const engine = ENGINES[number];
    const launched = engine === 'kernel' ? kernels[kernel] : undefined;
    commands.push({ engine, start, end, bytes, kernel: launched, groups, groupSize });
  }
  commands.sort((a, b) => a.start - b.start);
  return { name, computeUnits: kind === 'host' ? null : computeUnits, commands };
}

// The command line and the card, as every example takes them.
import { parseArgs } from 'node:util';
import { type Card, GraphicsCardSupplyDepot } from 'virtual-multi-array';

type Defaults = Record<string, number | string | boolean>;
type Widened<D> = { [K in keyof D]: D[K] extends boolean ? boolean : D[K] };

/** Reads `--name value` for each of the defaults. A number must be finite and not negative. */
export function readOptions<D extends Defaults>(defaults: D): Widened<D> {
  const kinds = Object.entries(defaults).map(([name, value]) => {
    const type = typeof value === 'boolean' ? 'boolean' : 'string';
    return [name, { type }] as const;
  });
  const { values } = parseArgs({ options: Object.fromEntries(kinds) });
  const options: Defaults = { ...defaults };
  for (const [name, text] of Object.entries(values)) {
    const value = typeof defaults[name] === 'number' ? Number(text) : (text as string | boolean);
    if (typeof value === 'number' && !(value >= 0 && value < Infinity)) {
      throw new Error(`--${name} takes a number, not '${text}'`);
    }
    options[name] = value;
  }
  return options as Widened<D>;
}

export interface Hardware {
  /** The first of `cards`. */
  card: Card;
  cards: Card[];
  isGpu: boolean;
  /** How much of `card`'s memory an example may use. */
  roomBytes: number;
}

export function findHardware(): Hardware {
  const depot = new GraphicsCardSupplyDepot();
  const cards = depot.requestGpus();
  const [card] = cards;
  const isGpu = card.kind === 'gpu';
  const free = depot.freeBytes(card);
  console.log(`Card: ${card.name}`);
  return { card, cards, isGpu, roomBytes: isGpu ? 0.8 * free : Math.min(free / 2, 2 ** 28) };
}

/** Runs an example's `main`, and turns a failure into a message and an exit code. */
export function run(main: () => Promise<void>): void {
  main().catch((error: Error) => {
    console.error(error.message);
    process.exitCode = 1;
  });
}

export async function secondsOf(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1e3;
}

export function figure(value: number): string {
  return value.toLocaleString('en-US', { maximumSignificantDigits: 3 });
}

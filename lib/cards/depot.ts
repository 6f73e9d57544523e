import { checkBoolean, checkChoice, checkOptions } from '../checks';
import { codedError } from '../errors';
import { loadAddon } from '../native';
import { type Card, checkCard, listCards, toCard } from './card';

const KINDS = ['gpu', 'cpu', 'host'] as const;

let hasWarned = false;

/**
 * Finds the machine's cards, on every OpenCL platform.
 *
 * @example
 * const depot = new GraphicsCardSupplyDepot();
 * for (const card of depot.requestGpus()) console.log(card.name, depot.freeBytes(card));
 */
export class GraphicsCardSupplyDepot {
  /** Every card of every kind, each physical device once: GPUs first, the host card last. */
  list(): Card[] {
    return listCards();
  }

  /**
   * The GPUs; integrated ones only where there is no other. With none: the OpenCL CPU devices, else
   * the host card, with one process warning, or ERR_VMA_NO_DEVICE under `fallback: false`.
   * VMA_DEVICE=gpu|cpu|host forces a kind.
   */
  requestGpus(options?: { fallback?: boolean }): Card[] {
    const { fallback } = checkOptions('options', options, ['fallback']);
    const mayFallBack = checkBoolean('fallback', fallback, true);
    const forced = process.env.VMA_DEVICE;
    const kind = forced ? checkChoice('VMA_DEVICE', forced, KINDS) : 'gpu';
    const wanted = cardsOfKind(kind);
    if (wanted.length > 0) return wanted;
    if (forced || !mayFallBack) throw codedError('ERR_VMA_NO_DEVICE', whyNone(kind));

    const cpus = cardsOfKind('cpu');
    const cards = cpus.length > 0 ? cpus : cardsOfKind('host');
    if (!hasWarned) {
      const message = `${whyNone('gpu')} Arrays will live in RAM, on "${cards[0].name}".`;
      process.emitWarning(message, { code: 'VMA_NO_GPU' });
    }
    hasWarned = true;
    return cards;
  }

  /** The bytes that arrays may still take on the card, other processes' use counted in. */
  freeBytes(card: Card): number {
    return loadAddon().freeBytes(checkCard('card', card).id);
  }
}

function cardsOfKind(kind: Card['kind']): Card[] {
  const all = loadAddon().listCards();
  const cards = all.filter((card) => card.kind === kind);
  const discrete = cards.filter((card) => !card.sharesRam);
  return (discrete.length > 0 ? discrete : cards).map(toCard);
}

function whyNone(kind: Card['kind']): string {
  const problem = loadAddon().openClProblem();
  const what = kind === 'gpu' ? 'No GPU was found' : 'No OpenCL CPU device was found';
  return `${what}${problem ? ` (${problem})` : ''}. Run \`vma doctor\` to see what is missing.`;
}

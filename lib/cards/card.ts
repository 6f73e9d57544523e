import { invalidArgument } from '../errors';
import { loadAddon, type NativeCard } from '../native';

export interface Card {
  readonly id: string;
  readonly name: string;
  readonly vendor: string;
  /** 'cpu' is an OpenCL CPU device; 'host' is plain RAM and needs no OpenCL. */
  readonly kind: 'gpu' | 'cpu' | 'host';
  readonly memoryBytes: number;
}

/** Of one array, on all its cards together. */
export const MAX_CHANNELS = 4096;

const cardsById = new Map<string, Card>();

/** One frozen object for each card, so that `===` and `includes` work on them. */
export function toCard({ id, name, vendor, kind, memoryBytes }: NativeCard): Card {
  const card = cardsById.get(id) ?? Object.freeze({ id, name, vendor, kind, memoryBytes });
  cardsById.set(id, card);
  return card;
}

export function listCards(): Card[] {
  return loadAddon().listCards().map(toCard);
}

/** A card is known by its id, so a copy that came through `postMessage` serves too. */
export function checkCard(name: string, value: unknown): Card {
  const id = (value as Partial<Card> | null | undefined)?.id;
  const card = cardsById.get(id as string) ?? listCards().find((known) => known.id === id);
  if (!card) throw invalidArgument(name, 'a card from GraphicsCardSupplyDepot', value);
  return card;
}

/** At least one card. A card may be listed twice. */
export function checkCards(name: string, value: unknown): Card[] {
  if (!Array.isArray(value) || value.length === 0) {
    throw invalidArgument(name, 'a list of at least one card', value);
  }
  return Array.from(value, (card, i) => checkCard(`${name}[${i}]`, card));
}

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
const descriptions = new Map<Card, NativeCard>();
const miscompiled = new Map<Card, string[]>();

/** One frozen object for each card, so that `===` and `includes` work on them. */
export function toCard(description: NativeCard): Card {
  const { id, name, vendor, kind, memoryBytes } = description;
  const card = cardsById.get(id) ?? Object.freeze({ id, name, vendor, kind, memoryBytes });
  cardsById.set(id, card);
  descriptions.set(card, description);
  return card;
}

/** All that the driver says of a card. */
export function descriptionOf(card: Card): NativeCard {
  return descriptions.get(card) as NativeCard;
}

/** Begins a sentence about a driver's fault. */
export function driverOf(card: Card): string {
  return `The driver of ${card.name} (${descriptionOf(card).driver})`;
}

/** The programs that this thread has had to build without the driver's optimizer. */
export function miscompiledOn(card: Card): readonly string[] {
  return miscompiled.get(card) ?? [];
}

/** Warns once for each card and program. */
export function warnOfMiscompilation(card: Card, program: string): void {
  if (miscompiledOn(card).includes(program)) return;
  miscompiled.set(card, [...miscompiledOn(card), program]);
  const message =
    `${driverOf(card)} miscompiles the ${program} kernels. They are built without its optimizer ` +
    'instead, which gives right answers more slowly. Updating the driver may help.';
  process.emitWarning(message, { code: 'VMA_MISCOMPILED' });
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

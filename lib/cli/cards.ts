// Choosing cards on the command line, and sizing work to fit them.
import { freemem } from 'node:os';
import { type Card, GraphicsCardSupplyDepot } from '../index';
import { UsageError } from './command';
import { formatBytes, GiB } from './format';

export const CARD_OPTION = {
  value: 'N',
  help: 'Use only card N of `vma devices`',
};

const KIND_NAMES = { gpu: 'GPU', cpu: 'OpenCL CPU device', host: 'plain RAM' };

/** The card that `--card` names, or else the cards that an array takes by default. */
export function chooseCards(option: string | undefined): Card[] {
  const depot = new GraphicsCardSupplyDepot();
  if (option === undefined) return depot.requestGpus();
  const cards = depot.list();
  const card = /^\d+$/.test(option) ? cards.at(Number(option)) : undefined;
  if (card) return [card];
  throw new UsageError(
    `Expected a number from 0 to ${cards.length - 1} for --card, received '${option}'; see \`vma devices\``,
  );
}

export function describeCard(card: Card): string {
  return `${card.name} (${KIND_NAMES[card.kind]}, ${formatBytes(card.memoryBytes)})`;
}

/** The bytes that a demo or benchmark may use: most of a GPU, but only a modest part of the RAM. */
export function roomOn(card: Card): number {
  const free = new GraphicsCardSupplyDepot().freeBytes(card);
  return Math.floor(card.kind === 'gpu' ? free * 0.9 : Math.min(free / 2, freemem() / 4, GiB));
}

// What `console.log` shows of an array. It reads no element, since that could wait for a card.
import { inspect, type InspectOptions } from 'node:util';
import type { ArrayCore } from './core';

export function summaryOf<T>(core: ArrayCore<T>, options: InspectOptions): string {
  const { codec, length, elementBytes, cards, shared, schedule } = core;
  const title = `VirtualMultiArray(${length})`;
  if (!schedule.isOpen) return `${title} <closed>`;
  const names = cards.map(({ name }) => name);
  const facts = { codec, byteLength: length * elementBytes, cards: names, shared };
  return `${title} ${inspect(facts, options)}`;
}

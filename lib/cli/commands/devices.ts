import { GraphicsCardSupplyDepot } from '../../index';
import { defineCommand } from '../command';
import { formatBytes, table } from '../format';

export const devices = defineCommand({
  name: 'devices',
  summary: 'List the cards, and mark those that an array uses by default',
  options: {},
  run({ output }) {
    const depot = new GraphicsCardSupplyDepot();
    const defaults = new Set(depot.requestGpus().map(({ id }) => id));
    const cards = depot.list().map((card) => ({
      ...card,
      freeBytes: depot.freeBytes(card),
      default: defaults.has(card.id),
    }));

    const rows = cards.map((card, index) => [
      String(index),
      card.kind,
      card.name,
      card.vendor,
      formatBytes(card.memoryBytes),
      formatBytes(card.freeBytes),
      card.default ? 'yes' : '',
    ]);
    output.text(table([['Card', 'Kind', 'Name', 'Vendor', 'Memory', 'Free', 'Default'], ...rows]));
    output.data(cards);
    return true;
  },
});

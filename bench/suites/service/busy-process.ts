// Keeps a card busy with queries, until its parent goes. Its arguments are the card's id and a length.
import { GraphicsCardSupplyDepot, u32, VirtualMultiArray } from 'virtual-multi-array';

const [id, length] = process.argv.slice(2);
const cards = new GraphicsCardSupplyDepot().list().filter((card) => card.id === id);
const array = new VirtualMultiArray(u32, Number(length), { cards });

async function query(): Promise<void> {
  while (process.connected) await array.count(1);
}

void array.count(1).then(() => {
  process.send?.('busy');
  return Promise.all([query(), query()]);
});

import { profile, u32, VirtualMultiArray } from 'virtual-multi-array';

using array = new VirtualMultiArray(u32, 1_000_000);
const { result, cards, saveTrace } = await profile(() => array.readAsync(0, array.length));
const downloaded = cards.reduce((bytes, card) => bytes + card.download.bytes, 0);
console.log(result.length, downloaded); // 1000000 4000000
await saveTrace('trace.json');

import { f32, Records, u32, VirtualMultiArray } from 'virtual-multi-array';

using prices = VirtualMultiArray.from(f32, [10, 20, 30]);
using regions = VirtualMultiArray.from(u32, [1, 0, 1]);
await prices.transform('price = withTax(price, taxes(region)) + fee;', {
  as: 'price',
  prelude: 'float withTax(float net, float rate) { return net * (1 + rate); }',
  inputs: { region: regions },
  tables: { taxes: Records.from(f32, [0.5, 0.25]) },
  params: { fee: 1 },
});
console.log([...prices]); // [ 13.5, 31, 38.5 ]

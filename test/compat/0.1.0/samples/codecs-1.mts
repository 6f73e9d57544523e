import {
  arrayOf,
  bool,
  f16,
  f32,
  type Infer,
  Records,
  struct,
  u64,
  utf8,
} from 'virtual-multi-array';

const product = struct({
  id: u64,
  size: struct({ width: f32, height: f32 }),
  inStock: bool,
  name: utf8(23),
  embedding: arrayOf(f16, 4),
});
type Product = Infer<typeof product>;

const kettle: Product = {
  id: 1n,
  size: { width: 20, height: 25 },
  inStock: true,
  name: 'Kettle',
  embedding: Float32Array.of(0.5, 1, 0, -1),
};
const records = Records.from(product, [kettle]);
console.log(product.size, records.field('size.height').get(0)); // 48 25

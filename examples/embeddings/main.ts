// Embedding search: npm run example:embeddings -- [--file VECTORS.npy] [--row N] [--metric cosine]
// It looks for the neighbours of one row. Without a file, it makes random vectors on the card.
import { arrayOf, type Card, f16, loadNpy, VirtualMultiArray } from 'virtual-multi-array';
import { figure, findHardware, readOptions, run, secondsOf } from '../common/options';

type Vectors = VirtualMultiArray<Float32Array>;
type Metric = 'dot' | 'cosine' | 'euclidean';

const DIMENSIONS = 768;
const QUERIES = 9;

async function randomVectors(rows: number, card: Card): Promise<Vectors> {
  const vectors = new VirtualMultiArray(arrayOf(f16, DIMENSIONS), rows, { cards: [card] });
  await vectors.transform(`
    for (uint n = 0; n < ${DIMENSIONS}; ++n) {
      ulong bits = (i * ${DIMENSIONS} + n) * 0x9E3779B97F4A7C15UL;
      bits = (bits ^ (bits >> 31)) * 0xBF58476D1CE4E5B9UL;
      x[n] = (int)(bits >> 32) * 0x1p-31f;
    }`);
  return vectors;
}

/** Computes one row's score in JavaScript, to check the card's. */
function scoreOf(metric: Metric, a: Float32Array, b: Float32Array): number {
  const dot = (p: Float32Array, q: Float32Array): number =>
    p.reduce((sum, x, i) => sum + x * q[i], 0);
  if (metric === 'euclidean') return Math.hypot(...a.map((x, i) => x - b[i]));
  return metric === 'dot' ? dot(a, b) : dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
}

run(async () => {
  const { card, isGpu, roomBytes } = findHardware();
  const rows = Math.floor(Math.min(roomBytes / (DIMENSIONS * f16.size), isGpu ? 2e7 : 2e4));
  const options = readOptions({ file: '', rows, row: 0, k: 5, metric: 'cosine' });
  const { file, k } = options;
  const metric = options.metric as Metric;
  using vectors = await (file ? loadNpy<Float32Array>(file) : randomVectors(options.rows, card));

  const query = vectors.getUncached(options.row);
  for (const { index, value } of await vectors.nearest(query, { k, metric })) {
    const expected = scoreOf(metric, vectors.getUncached(index), query);
    if (Math.abs(value - expected) > 1e-4 * (1 + Math.abs(expected))) {
      throw new Error(`Row ${index} scores ${expected}, not ${value}`);
    }
    console.log(`row ${index}: ${value.toFixed(4)}`);
  }

  const times: number[] = [];
  for (let n = 0; n < QUERIES; n++) {
    const other = vectors.getUncached(Math.floor(Math.random() * vectors.length));
    times.push(await secondsOf(() => vectors.nearest(other, { k, metric })));
  }
  const seconds = times.sort((a, b) => a - b)[QUERIES >> 1];
  const rate = `${figure(vectors.byteLength / seconds / 1e9)} GB/s`;
  console.log(
    `${figure(vectors.length)} × ${query.length}: ${figure(seconds * 1e3)} ms a query, ${rate}`,
  );
});

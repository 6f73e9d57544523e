// Embedding search: npm run example:embeddings -- [--file VECTORS.npy] [--row N] [--tenants N]
// It looks for the neighbours of one row: among all, among its tenant's, and again after a delete.
// Without a file, it makes random vectors on the card.
import type { NearestOptions, Ranked } from 'virtual-multi-array';
import { figure, findHardware, readOptions, run, secondsOf } from '../common/options';
import { type Document, type Documents, loadDocuments } from './documents';
import { RANDOM_DOCUMENT_BYTES, randomDocuments } from './documents';

type Metric = 'dot' | 'cosine' | 'euclidean';
type Search = NearestOptions<Document> & { metric: Metric };

const SAMPLES = 9;
const MANY = 64;

/** Computes one row's score in JavaScript, to check the card's. */
function scoreOf(metric: Metric, a: Float32Array, b: Float32Array): number {
  const dot = (p: Float32Array, q: Float32Array): number =>
    p.reduce((sum, x, i) => sum + x * q[i], 0);
  if (metric === 'euclidean') return Math.hypot(...a.map((x, i) => x - b[i]));
  return metric === 'dot' ? dot(a, b) : dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
}

async function show(
  title: string,
  documents: Documents,
  query: Float32Array,
  search: Search,
): Promise<Ranked<number>[]> {
  const found = await documents.nearest(query, search);
  for (const { index, value } of found) {
    const expected = scoreOf(search.metric, documents.getUncached(index).vector, query);
    if (Math.abs(value - expected) > 1e-4 * (1 + Math.abs(expected))) {
      throw new Error(`Row ${index} scores ${expected}, not ${value}`);
    }
  }
  const rows = found.map(({ index, value }) => `row ${index} (${value.toFixed(4)})`);
  console.log(`${title}: ${rows.join(', ')}`);
  return found;
}

/** The median time of so many calls at once, which share a pass over the documents. */
async function time(documents: Documents, calls: number, search: Search): Promise<string> {
  const randomRow = (): number => Math.floor(Math.random() * documents.length);
  const times: number[] = [];
  for (let n = 0; n < SAMPLES; n++) {
    const rows = documents.getMany(Array.from({ length: calls }, randomRow)).toArray();
    const ask = ({ vector }: Document): Promise<unknown> => documents.nearest(vector, search);
    times.push(await secondsOf(() => Promise.all(rows.map(ask))));
  }
  return `${figure(times.sort((a, b) => a - b)[SAMPLES >> 1] * 1e3)} ms`;
}

run(async () => {
  const { card, isGpu, roomBytes } = findHardware();
  const rows = Math.floor(Math.min(roomBytes / RANDOM_DOCUMENT_BYTES, isGpu ? 2e7 : 2e4));
  const options = readOptions({ file: '', rows, row: 0, k: 5, metric: 'cosine', tenants: 20 });
  const { file, k } = options;
  const tenants = Math.max(Math.floor(options.tenants), 1);
  using documents = await (file
    ? loadDocuments(file, tenants)
    : randomDocuments(options.rows, tenants, card));

  const { tenant, vector } = documents.getUncached(options.row);
  const ofAll: Search = { field: 'vector', metric: options.metric as Metric, k };
  const ofTenant: Search = { ...ofAll, where: { tenant, isDeleted: false } };
  await show('All', documents, vector, ofAll);
  const found = await show(`Tenant ${tenant}`, documents, vector, ofTenant);
  for (const { index } of found.slice(0, 2)) documents.field('isDeleted').set(index, true);
  await show('Without its first two', documents, vector, ofTenant);

  console.log(`${figure(documents.length)} × ${vector.length}`);
  console.log(`A query: ${await time(documents, 1, ofAll)}`);
  console.log(`A query for one tenant: ${await time(documents, 1, ofTenant)}`);
  console.log(`${MANY} queries at once: ${await time(documents, MANY, ofAll)}`);
});

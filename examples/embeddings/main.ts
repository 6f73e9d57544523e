// Embedding search: npm run example:embeddings -- [--file VECTORS.npy] [--row N] [--tenants N]
// It looks for the neighbours of one row: among all, among its tenant's, and again after a delete.
// Without a file, it makes random vectors on the card.
import type { Keyed, NearestOptions, OverAllRows } from 'virtual-multi-array';
import { figure, findHardware, readOptions, run, secondsOf } from '../common/options';
import {
  type Document,
  type Documents,
  loadDocuments,
  RandomDocument,
  randomDocuments,
} from './documents';

type Metric = 'dot' | 'cosine' | 'euclidean';
type Search = OverAllRows<NearestOptions<Document>> & { metric: Metric };

const SAMPLES = 9;
const MANY = 64;

/** Computes one row's score in JavaScript, to check the card's. */
function scoreOf(metric: Metric, a: Float32Array, b: Float32Array): number {
  const dot = (p: Float32Array, q: Float32Array): number =>
    p.reduce((sum, x, i) => sum + x * q[i], 0);
  if (metric === 'euclidean') return Math.hypot(...a.map((x, i) => x - b[i]));
  return metric === 'dot' ? dot(a, b) : dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
}

function documentAt(documents: Documents, id: number): Document {
  const document = documents.get(id);
  if (!document) throw new Error(`There is no row ${id}`);
  return document;
}

async function show(
  title: string,
  documents: Documents,
  query: Float32Array,
  search: Search,
): Promise<Keyed<number, number>[]> {
  const found = await documents.nearest(query, search);
  for (const { key, value } of found) {
    const expected = scoreOf(search.metric, documentAt(documents, key).vector, query);
    if (Math.abs(value - expected) > 1e-4 * (1 + Math.abs(expected))) {
      throw new Error(`Row ${key} scores ${expected}, not ${value}`);
    }
  }
  const rows = found.map(({ key, value }) => `row ${key} (${value.toFixed(4)})`);
  console.log(`${title}: ${rows.join(', ')}`);
  return found;
}

/** The median time of so many calls at once, which share a pass over the documents. */
async function time(documents: Documents, calls: number, search: Search): Promise<string> {
  const { records } = await documents.select({ limit: calls });
  const ask = ({ vector }: Document): Promise<unknown> => documents.nearest(vector, search);
  const rows = records.toArray();
  const times: number[] = [];
  for (let n = 0; n < SAMPLES; n++) {
    times.push(await secondsOf(() => Promise.all(rows.map(ask))));
  }
  return `${figure(times.sort((a, b) => a - b)[SAMPLES >> 1] * 1e3)} ms`;
}

run(async () => {
  const { card, isGpu, roomBytes } = findHardware();
  const rows = Math.floor(Math.min(roomBytes / RandomDocument.size, isGpu ? 1e7 : 2e4));
  const options = readOptions({ file: '', rows, row: 0, k: 5, metric: 'cosine', tenants: 20 });
  const { file, k } = options;
  const tenants = Math.max(Math.floor(options.tenants), 1);
  using documents = await (file
    ? loadDocuments(file, tenants)
    : randomDocuments(options.rows, tenants, card));

  const { tenant, vector } = documentAt(documents, options.row);
  const ofAll: Search = { field: 'vector', metric: options.metric as Metric, k };
  const ofTenant: Search = { ...ofAll, where: { tenant } };
  await show('All', documents, vector, ofAll);
  const found = await show(`Tenant ${tenant}`, documents, vector, ofTenant);
  documents.deleteMany(found.slice(0, 2).map(({ key }) => key));
  await show('Without its first two', documents, vector, ofTenant);

  console.log(`${figure(documents.size)} × ${vector.length}`);
  console.log(`A query: ${await time(documents, 1, ofAll)}`);
  console.log(`A query for one tenant: ${await time(documents, 1, ofTenant)}`);
  console.log(`${MANY} queries at once: ${await time(documents, MANY, ofAll)}`);
});

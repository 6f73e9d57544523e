// Documents of several tenants, each with a vector. A deleted one stays, and no search finds it.
import {
  arrayOf,
  bool,
  type Card,
  type Codec,
  f16,
  loadNpy,
  Records,
  type Struct,
  struct,
  u32,
  VirtualMultiArray,
} from 'virtual-multi-array';

export interface Document {
  tenant: number;
  isDeleted: boolean;
  vector: Float32Array;
}

export type Documents = VirtualMultiArray<Document>;

const DIMENSIONS = 768;
export const RANDOM_DOCUMENT_BYTES = documentOf(arrayOf(f16, DIMENSIONS)).size;

function documentOf(vector: Codec<Float32Array>): Struct<Document> {
  return struct({ tenant: u32, isDeleted: bool, vector });
}

/** Row i belongs to tenant `i % tenants`, here and in `loadDocuments`. */
export async function randomDocuments(
  rows: number,
  tenants: number,
  card: Card,
): Promise<Documents> {
  const documents = new VirtualMultiArray(documentOf(arrayOf(f16, DIMENSIONS)), rows, {
    cards: [card],
  });
  const code = `
    x.tenant = i % tenants;
    for (uint n = 0; n < ${DIMENSIONS}; ++n) {
      ulong bits = (i * ${DIMENSIONS} + n) * 0x9E3779B97F4A7C15UL;
      bits = (bits ^ (bits >> 31)) * 0xBF58476D1CE4E5B9UL;
      x.vector[n] = (int)(bits >> 32) * 0x1p-31f;
    }`;
  await documents.transform(code, { params: { tenants: BigInt(tenants) } });
  return documents;
}

export async function loadDocuments(path: string, tenants: number): Promise<Documents> {
  using vectors = await loadNpy<Float32Array>(path);
  const codec = documentOf(vectors.codec);
  const documents = new VirtualMultiArray(codec, vectors.length);
  for await (const { start, records } of vectors.chunks()) {
    const rows = records.toArray().map((vector, n) => {
      return { tenant: (start + n) % tenants, isDeleted: false, vector };
    });
    await documents.writeAsync(start, Records.from(codec, rows));
  }
  return documents;
}

// A table of documents of several tenants, each with a vector.
import {
  arrayOf,
  type Card,
  type Codec,
  f16,
  loadNpy,
  type Struct,
  struct,
  u32,
  VirtualMultiArray,
  VirtualTable,
} from 'virtual-multi-array';

export interface Document {
  vector: Float32Array;
  id: number;
  /** Here it is `id % tenants`. */
  tenant: number;
}

export type Documents = VirtualTable<Document, 'id'>;

const DIMENSIONS = 768;
const BLOCK_LENGTH = 2 ** 16;
export const RandomDocument = documentOf(arrayOf(f16, DIMENSIONS));

function documentOf(vector: Codec<Float32Array>): Struct<Document> {
  return struct({ vector, id: u32, tenant: u32 });
}

/** The card makes them, a block at a time. */
export async function randomDocuments(
  rows: number,
  tenants: number,
  card: Card,
): Promise<Documents> {
  const documents = new VirtualTable(RandomDocument, { key: 'id', capacity: rows, cards: [card] });
  const code = `
    x.id = first + i;
    x.tenant = x.id % tenants;
    for (uint n = 0; n < ${DIMENSIONS}; ++n) {
      ulong bits = ((first + i) * ${DIMENSIONS} + n) * 0x9E3779B97F4A7C15UL;
      bits = (bits ^ (bits >> 31)) * 0xBF58476D1CE4E5B9UL;
      x.vector[n] = (int)(bits >> 32) * 0x1p-31f;
    }`;
  for (let first = 0; first < rows; first += BLOCK_LENGTH) {
    const length = Math.min(BLOCK_LENGTH, rows - first);
    using block = new VirtualMultiArray(RandomDocument, length, { cards: [card] });
    await block.transform(code, { params: { first: BigInt(first), tenants: BigInt(tenants) } });
    await documents.setManyAsync(block);
  }
  return documents;
}

/** A vector's row in the file is its id. */
export async function loadDocuments(path: string, tenants: number): Promise<Documents> {
  using vectors = await loadNpy<Float32Array>(path);
  const codec = documentOf(vectors.codec);
  const documents = new VirtualTable(codec, { key: 'id', capacity: vectors.length });
  for await (const { start, records } of vectors.chunks()) {
    const rows = records.toArray().map((vector, n) => {
      return { vector, id: start + n, tenant: (start + n) % tenants };
    });
    await documents.setManyAsync(rows);
  }
  return documents;
}

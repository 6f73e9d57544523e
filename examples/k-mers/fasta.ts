// From a FASTA file to its k-mers, each as a number of two bits a base.
import { createReadStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';

const BASES = 'ACGT';
const CHUNK_BYTES = 2 ** 22;

// Each byte of the file maps to a base, from 0 to 3, or to one of these codes.
const UNKNOWN = 4;
const SPACE = 5;
const LINE_END = 6;
const HEADER = 7;

const MEANINGS = new Uint8Array(256).fill(UNKNOWN);
for (const [letters, meaning] of [
  ...[...BASES].map((base, code) => [base + base.toLowerCase(), code] as const),
  [' \t', SPACE],
  ['\r\n', LINE_END],
  ['>;', HEADER],
] as const) {
  for (const byte of Buffer.from(letters)) MEANINGS[byte] = meaning;
}

/** The file's text, unzipped if it begins as gzip does. */
export async function readFasta(path: string): Promise<AsyncIterable<Uint8Array>> {
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(2)).finally(() => file.close());
  const stream = createReadStream(path, { highWaterMark: CHUNK_BYTES });
  if (buffer[0] !== 0x1f || buffer[1] !== 0x8b) return stream;
  // The callback can ignore errors: they also reach whoever reads the returned stream.
  return pipeline(stream, createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
}

/** A k-mer runs across line ends, but not across an N or into the next record. */
export class KmerScanner {
  readonly #k: number;
  #code = 0;
  /** How many bases in a row end here, up to k. */
  #run = 0;
  #inHeader = false;

  constructor(k: number) {
    this.#k = k;
  }

  scan(text: Uint8Array): Uint32Array {
    const k = this.#k;
    const mask = 4 ** k - 1;
    const kmers = new Uint32Array(text.length);
    let [code, run, inHeader, count] = [this.#code, this.#run, this.#inHeader, 0];
    for (let i = 0; i < text.length; i++) {
      const meaning = MEANINGS[text[i]];
      if (inHeader) {
        inHeader = meaning !== LINE_END;
      } else if (meaning < UNKNOWN) {
        code = ((code << 2) | meaning) & mask;
        if (run < k) run++;
        if (run === k) kmers[count++] = code;
      } else if (meaning === UNKNOWN || meaning === HEADER) {
        run = 0;
        inHeader = meaning === HEADER;
      }
    }
    [this.#code, this.#run, this.#inHeader] = [code, run, inHeader];
    return kmers.subarray(0, count);
  }
}

export function spell(code: number, k: number): string {
  return Array.from({ length: k }, (_, i) => BASES[(code >>> (2 * (k - 1 - i))) & 3]).join('');
}

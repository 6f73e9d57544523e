// Joins the lookups that one turn of the event loop makes on a shard into few requests.
import { joinBytes } from '../../codec/memory';
import type { Schema } from '../schema';
import type { Link } from './link';

export interface Lookup {
  /** At most `mostKeys` of them. */
  readonly keys: Uint8Array;
  /** Its first key is at `index` among these. */
  resolve(rows: Uint8Array, found: Uint8Array, index: number): void;
  reject(error: unknown): void;
}

/** How many keys one request can ask for. */
export function mostKeys(schema: Schema): number {
  return Math.floor(schema.room / (schema.codec.size + 1));
}

/** So many keys go at once: others would gain little by joining them. */
const PLENTY_OF_KEYS = 512;

export class Lookups<L extends Lookup> {
  readonly #link: Link;
  readonly #onEnd: (lookup: L) => void;
  #waiting: L[] = [];
  #keys = 0;

  constructor(link: Link, onEnd: (lookup: L) => void) {
    this.#link = link;
    this.#onEnd = onEnd;
  }

  add(lookup: L): void {
    const count = lookup.keys.length / this.#link.schema.keyCodec.size;
    if (this.#keys + count > mostKeys(this.#link.schema)) this.#flush();
    this.#waiting.push(lookup);
    this.#keys += count;
    if (this.#keys >= PLENTY_OF_KEYS) this.#flush();
    else if (this.#waiting.length === 1) setImmediate(() => this.#flush());
  }

  #flush(): void {
    if (this.#waiting.length > 0) void this.#send(this.#waiting);
    this.#waiting = [];
    this.#keys = 0;
  }

  async #send(lookups: L[]): Promise<void> {
    const { size } = this.#link.schema.keyCodec;
    try {
      const keys = lookups.length === 1 ? lookups[0].keys : joinBytes(lookups.map((it) => it.keys));
      const { rows, found } = await this.#link.lookUp(keys);
      let index = 0;
      for (const lookup of lookups) {
        lookup.resolve(rows, found, index);
        index += lookup.keys.length / size;
      }
    } catch (error) {
      for (const lookup of lookups) lookup.reject(error);
    }
    for (const lookup of lookups) this.#onEnd(lookup);
  }
}

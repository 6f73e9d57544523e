// Joins lookups on a shard into few requests: those of one turn of the event loop, and those that come
// while earlier requests are under way. Without the second rule, the callers that one reply wakes would
// spread over all shards, and their requests would shrink with each round.
import { allocateBytes } from '../../codec/memory';
import type { Schema } from '../schema';
import type { Answer, Link } from './link';

export interface Lookup {
  /** Of its keys: at most `mostKeys`. */
  readonly count: number;
  /** Its first key is at `index` in the answer. */
  resolve(answer: Answer, index: number): void;
  reject(error: unknown): void;
}

/** How many keys one request can ask for. */
export function mostKeys(schema: Schema): number {
  return Math.floor(schema.room / (schema.codec.size + 1));
}

/** So many keys go at once: others would gain little by joining them. */
const PLENTY_OF_KEYS = 512;
/** With so many requests under way, the next waits for one of them, though not for a silent holder. */
const FEW_REQUESTS = 2;
const LONGEST_WAIT_MILLIS = 2;

export class Lookups<L extends Lookup> {
  readonly #link: Link;
  readonly #onEnd: (lookup: L) => void;
  readonly #keySize: number;
  readonly #plenty: number;
  #waiting: L[] = [];
  /** Begins with the keys of those that wait, `#count` in all. */
  #keys: Uint8Array | undefined;
  #count = 0;
  #requests = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(link: Link, onEnd: (lookup: L) => void) {
    this.#link = link;
    this.#onEnd = onEnd;
    this.#keySize = link.schema.keyCodec.size;
    this.#plenty = Math.min(PLENTY_OF_KEYS, mostKeys(link.schema));
  }

  /** The keys are copied before it returns. */
  add(keys: Uint8Array, lookup: L): void {
    if (lookup.count >= this.#plenty) return void this.#send(keys, [lookup]);
    if (this.#count + lookup.count > this.#plenty) this.#flush();
    this.#keys ??= allocateBytes(this.#plenty * this.#keySize);
    this.#keys.set(keys, this.#count * this.#keySize);
    this.#waiting.push(lookup);
    this.#count += lookup.count;
    if (this.#count === this.#plenty) this.#flush();
    else if (this.#waiting.length === 1) setImmediate(() => this.#flushOrWait());
  }

  #flushOrWait(): void {
    if (this.#requests < FEW_REQUESTS) this.#flush();
    else if (this.#count > 0) this.#timer ??= setTimeout(() => this.#flush(), LONGEST_WAIT_MILLIS);
  }

  #flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (!this.#keys || this.#count === 0) return;
    void this.#send(this.#keys.subarray(0, this.#count * this.#keySize), this.#waiting);
    this.#waiting = [];
    this.#count = 0;
  }

  async #send(keys: Uint8Array, lookups: L[]): Promise<void> {
    this.#requests++;
    try {
      const answer = await this.#link.lookUp(keys);
      let index = 0;
      for (const lookup of lookups) {
        lookup.resolve(answer, index);
        index += lookup.count;
      }
    } catch (error) {
      for (const lookup of lookups) lookup.reject(error);
    }
    this.#requests--;
    if (this.#timer) setImmediate(() => this.#flushOrWait());
    for (const lookup of lookups) this.#onEnd(lookup);
  }
}

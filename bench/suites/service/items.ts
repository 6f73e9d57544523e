// An array of rows that have something for each kind of query, as a service's traffic uses it.
import {
  arrayOf,
  f32,
  f64,
  type Infer,
  struct,
  u32,
  type VirtualMultiArray,
} from 'virtual-multi-array';
import { expectBytes, expectValue, type Pattern } from '../../data/pattern';
import type { Bench } from '../../harness/bench';
import type { Store, Timer } from './traffic';

/** 64 bytes. */
export const Item = struct({ id: u32, region: u32, score: f64, vector: arrayOf(f32, 12) });
export type Item = Infer<typeof Item>;

/** Its writes change only the score. */
export class Items implements Store {
  readonly array: VirtualMultiArray<Item>;
  readonly pattern: Pattern<Item>;
  readonly length: number;
  readonly byteLength: number;
  readonly #scores = new Map<number, number>();

  constructor(bench: Bench, bytes: number) {
    const { array, pattern } = bench.filled(Item, bytes);
    this.array = array;
    this.pattern = pattern;
    this.length = array.length;
    this.byteLength = array.byteLength;
  }

  async get(index: number, timed: Timer): Promise<void> {
    const item = await timed(() => this.array.getAsync(index));
    expectValue(item.score, this.pattern.get(index).score);
  }

  async getMany(indices: Uint32Array, timed: Timer): Promise<void> {
    const records = await timed(() => this.array.getManyAsync(indices));
    expectBytes(records.bytes, this.pattern.gather(indices).bytes);
  }

  set(index: number, timed: Timer): Promise<void> {
    const item = { ...this.pattern.get(index), score: Math.random() };
    this.#scores.set(index, item.score);
    return timed(() => this.array.setAsync(index, item));
  }

  async verifyWrites(): Promise<void> {
    const found = await this.array.getManyAsync([...this.#scores.keys()]);
    [...this.#scores.values()].forEach((score, at) => expectValue(found.get(at).score, score));
    this.#scores.clear();
  }
}

/** A binary heap of distinct items: `first` is the one that no other comes before. */
export class Heap<T> {
  readonly #items: T[] = [];
  readonly #positions = new Map<T, number>();
  readonly #comesBefore: (a: T, b: T) => boolean;

  constructor(comesBefore: (a: T, b: T) => boolean) {
    this.#comesBefore = comesBefore;
  }

  get size(): number {
    return this.#items.length;
  }

  get first(): T | undefined {
    return this.#items[0];
  }

  /** In no particular order. */
  toArray(): T[] {
    return [...this.#items];
  }

  add(item: T): void {
    this.#put(item, this.#rise(item, this.#items.length));
  }

  /** `item` must be in the heap. */
  delete(item: T): void {
    const hole = this.#positions.get(item) as number;
    const last = this.#items.pop() as T;
    this.#positions.delete(item);
    if (last !== item) this.#put(last, this.#sink(last, this.#rise(last, hole)));
  }

  /** These two move a hole up or down until `item` would fit in it, and return where that is. */
  #rise(item: T, hole: number): number {
    while (hole > 0) {
      const parent = (hole - 1) >> 1;
      if (!this.#comesBefore(item, this.#items[parent])) break;
      this.#put(this.#items[parent], hole);
      hole = parent;
    }
    return hole;
  }

  #sink(item: T, hole: number): number {
    const items = this.#items;
    for (let child = 2 * hole + 1; child < items.length; child = 2 * hole + 1) {
      if (child + 1 < items.length && this.#comesBefore(items[child + 1], items[child])) child++;
      if (!this.#comesBefore(items[child], item)) break;
      this.#put(items[child], hole);
      hole = child;
    }
    return hole;
  }

  #put(item: T, position: number): void {
    this.#items[position] = item;
    this.#positions.set(item, position);
  }
}

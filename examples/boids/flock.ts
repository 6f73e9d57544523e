// A flock on one card, and three ways to find each boid's neighbours.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  type Card,
  cellOffsets,
  f32,
  i32,
  type Infer,
  Records,
  struct,
  u32,
  VirtualMultiArray,
} from 'virtual-multi-array';

export const Boid = struct({
  x: f32,
  y: f32,
  z: f32,
  vx: f32,
  vy: f32,
  vz: f32,
  id: u32,
  cell: u32,
  neighbours: u32,
});
export type Boid = Infer<typeof Boid>;

const Key = struct({ cell: u32, index: u32 });

/** `cellWidth` is in units of sight: 1 searches 27 cells, and 2 searches 8. */
export interface Method {
  search: 'all pairs' | 'scattered' | 'coherent';
  cellWidth?: 1 | 2;
  workGroupSize?: number;
}

const NEIGHBOURS = 30;
const RULES = readFileSync(join(__dirname, 'rules.cl'), 'utf8');

const SEARCHES = {
  'all pairs': 'for (uint j = 0; j < count; ++j) look_at(&sight, self, boids(j));',
  scattered: 'FOR_EACH_NEARBY(j, self) look_at(&sight, self, boids(keys(j).index));',
  coherent: 'FOR_EACH_NEARBY(j, self) look_at(&sight, self, boids(j));',
};

/** The side of a cube in which evenly spread boids each see about 30 others. */
export function worldFor(count: number): number {
  return Math.cbrt((count * (4 / 3) * Math.PI) / NEIGHBOURS);
}

export function randomBoids(count: number, random = Math.random): Records<Boid> {
  const world = worldFor(count);
  const place = (): number => world * random();
  const pace = (): number => 0.2 * (random() - 0.5);
  const boids = new Records(Boid, count);
  for (let id = 0; id < count; id++) {
    const motion = { x: place(), y: place(), z: place(), vx: pace(), vy: pace(), vz: pace() };
    boids.set(id, Object.assign(motion, { id, cell: 0, neighbours: 0 }));
  }
  return boids;
}

export class Flock implements Disposable {
  boids: VirtualMultiArray<Boid>;
  #next: VirtualMultiArray<Boid>;
  readonly #keys: VirtualMultiArray<Infer<typeof Key>>;
  readonly #offsets: VirtualMultiArray<number>;
  readonly #method: Method;
  readonly #cells: number;
  #hasCells = false;

  constructor(boids: Records<Boid>, method: Method, card: Card) {
    const { length } = boids;
    const options = { cards: [card] };
    this.#method = method;
    this.#cells = Math.max(1, Math.floor(worldFor(length) / (method.cellWidth ?? 1)));
    this.boids = VirtualMultiArray.from(Boid, boids, options);
    this.#next = new VirtualMultiArray(Boid, length, options);
    this.#keys = new VirtualMultiArray(Key, method.search === 'scattered' ? length : 0, options);
    this.#offsets = new VirtualMultiArray(u32, this.#cells ** 3 + 1, options);
  }

  async step(): Promise<void> {
    const { search } = this.#method;
    const grid = { by: 'cell', cells: this.#cells ** 3, into: this.#offsets } as const;
    // Only the first step has to work out the boids' cells: every step stores them for the next.
    if (!this.#hasCells) {
      await this.#advance(
        'next = self; next.cell = number_of(cell_of(POSITION(self), world, cells), cells);',
      );
      this.#hasCells = true;
    }
    if (search === 'scattered') {
      const inputs = { boid: this.boids };
      await this.#keys.transform('x.cell = boid.cell; x.index = i;', { inputs });
      await this.#keys.sort({ by: 'cell' });
      await cellOffsets(this.#keys, grid);
    }
    if (search === 'coherent') {
      await this.boids.sort({ by: 'cell' });
      await cellOffsets(this.boids, grid);
    }
    await this.#advance(`
      Sight sight = {(float3)(0), (float3)(0), (float3)(0), 0, 0};
      ${SEARCHES[search]}
      next = steer(self, sight, world, cells);`);
  }

  [Symbol.dispose](): void {
    for (const array of [this.boids, this.#next, this.#keys, this.#offsets]) array.close();
  }

  /** Works out every boid's `next` from the whole flock, and makes that the flock. */
  async #advance(code: string): Promise<void> {
    const { boids } = this;
    await this.#next.transform(code, {
      as: 'next',
      prelude: RULES,
      inputs: { self: boids },
      tables: { boids, keys: this.#keys, offsets: this.#offsets },
      params: {
        world: worldFor(boids.length),
        cells: { type: i32, value: this.#cells },
        count: { type: u32, value: boids.length },
      },
      workGroupSize: this.#method.workGroupSize,
    });
    [this.boids, this.#next] = [this.#next, boids];
  }
}

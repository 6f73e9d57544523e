// All-pairs gravity on the CPU, one tile of bodies against another.
import { f32, type Infer, struct, type VirtualMultiArray } from 'virtual-multi-array';

export const Body = struct({ x: f32, y: f32, z: f32, mass: f32, ax: f32, ay: f32, az: f32 });
export type Body = Infer<typeof Body>;

export const FLOATS = Body.size / f32.size;
/** Keeps a close pair's force finite, and makes a body's pull on itself zero. */
export const SOFTENING = 1e-3;

/** Adds the pull of `sources` to the accelerations of `targets`. */
function attract(targets: Float32Array, sources: Float32Array): void {
  for (let i = 0; i < targets.length; i += FLOATS) {
    let [ax, ay, az] = [0, 0, 0];
    const [x, y, z] = [targets[i], targets[i + 1], targets[i + 2]];
    for (let j = 0; j < sources.length; j += FLOATS) {
      const dx = sources[j] - x;
      const dy = sources[j + 1] - y;
      const dz = sources[j + 2] - z;
      const squared = dx * dx + dy * dy + dz * dz + SOFTENING;
      const pull = sources[j + 3] / (squared * Math.sqrt(squared));
      ax += dx * pull;
      ay += dy * pull;
      az += dz * pull;
    }
    targets[i + 4] += ax;
    targets[i + 5] += ay;
    targets[i + 6] += az;
  }
}

function forEachTile(
  length: number,
  tile: number,
  visit: (start: number, count: number) => void,
): void {
  for (let start = 0; start < length; start += tile) visit(start, Math.min(tile, length - start));
}

/** Only two tiles are in RAM at a time. */
export function accelerate(bodies: VirtualMultiArray<Body>, tile: number): void {
  forEachTile(bodies.length, tile, (targetStart, targetCount) => {
    bodies.mappedReadWrite(targetStart, targetCount, (view) => {
      const targets = view.as(Float32Array);
      forEachTile(bodies.length, tile, (start, count) => {
        bodies.mappedReadWrite(start, count, (it) => attract(targets, it.as(Float32Array)), {
          mode: 'read',
        });
      });
    });
  });
}

/** The same loops on a typed array. */
export function acceleratePlain(bodies: Float32Array, tile: number): void {
  const slice = (start: number, count: number): Float32Array =>
    bodies.subarray(start * FLOATS, (start + count) * FLOATS);
  forEachTile(bodies.length / FLOATS, tile, (targetStart, targetCount) => {
    const targets = slice(targetStart, targetCount);
    forEachTile(bodies.length / FLOATS, tile, (start, count) =>
      attract(targets, slice(start, count)),
    );
  });
}

import { f32, i32, type Infer, struct } from '../index';

/** 44 bytes: the struct of the demo and the benchmarks. */
export const Particle = struct({
  x: f32,
  y: f32,
  z: f32,
  vx: f32,
  vy: f32,
  vz: f32,
  ax: f32,
  ay: f32,
  az: f32,
  mass: f32,
  id: i32,
});
export type Particle = Infer<typeof Particle>;

export function particleAtRest(): Particle {
  return { x: 0.5, y: 0.5, z: 0.5, vx: 0, vy: 0, vz: 0, ax: 0, ay: 0, az: 0, mass: 1.5, id: 0 };
}

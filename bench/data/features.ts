import { f32, f64, type Infer, struct, u32 } from 'virtual-multi-array';

/** 64 bytes: a record such as a service looks up for each request. */
export const Features = struct({
  id: u32,
  region: u32,
  views: u32,
  clicks: u32,
  lastSeen: f64,
  spend: f64,
  score: f64,
  rank: f64,
  a: f32,
  b: f32,
  c: f32,
  d: f32,
});
export type Features = Infer<typeof Features>;

import { arrayOf, f32, type Infer, struct, u32 } from 'virtual-multi-array';

/** What a ranking model wants to know about one user, in 64 bytes. */
export const Features = struct({ id: u32, views: u32, clicks: u32, taste: arrayOf(f32, 13) });
export type Features = Infer<typeof Features>;

export interface UserEvent {
  id: number;
  kind: 'views' | 'clicks';
}

/** Made-up features, where a real service would call `loadNpy` or `loadArrow`. */
export function madeUp(id: number, taste: Float32Array = new Float32Array(13)): Features {
  for (let n = 0; n < taste.length; n++) taste[n] = ((id + n) % 16) / 16;
  return { id, views: 0, clicks: 0, taste };
}

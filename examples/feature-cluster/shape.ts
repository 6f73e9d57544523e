import { arrayOf, f32, type Infer, struct, u32, u64 } from 'virtual-multi-array';

/** What a ranking model wants to know about one user, in 64 bytes. */
export const Features = struct({ id: u64, views: u32, clicks: u32, taste: arrayOf(f32, 12) });
export type Features = Infer<typeof Features>;

export const shape = { name: 'features', codec: Features, key: 'id' } as const;

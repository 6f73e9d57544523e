// The service's two tables.
import {
  arrayOf,
  bytes,
  f32,
  f64,
  type Infer,
  struct,
  u32,
  u64,
  type VirtualTable,
} from 'virtual-multi-array';

export const TASTES = 12;

/** What a ranking model wants to know about one user, in 64 bytes. */
export const User = struct({ id: u64, views: u32, clicks: u32, taste: arrayOf(f32, TASTES) });
export type User = Infer<typeof User>;

/** `token` is a UUID, and `expires` is in the milliseconds of `Date.now()`. */
export const Session = struct({ token: bytes(16), user: u64, expires: f64 });
export type Session = Infer<typeof Session>;

export interface Tables {
  users: VirtualTable<User, 'id'>;
  sessions: VirtualTable<Session, 'token'>;
}

export interface UserEvent {
  id: bigint;
  kind: 'views' | 'clicks';
}

/** The n-th made-up user. Their ids lie all over 64 bits. */
export function madeUp(n: number): User {
  const id = BigInt.asUintN(64, BigInt(n) * 0x9e3779b97f4a7c15n);
  const taste = Float32Array.from({ length: TASTES }, (_, at) => ((n + at) % 16) / 16);
  return { id, views: 0, clicks: 0, taste };
}

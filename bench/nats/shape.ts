import { bytes, type Infer, struct, u64 } from 'virtual-multi-array';

export const Row = struct({ id: u64, rest: bytes(56) });
export type Row = Infer<typeof Row>;

export function shapeOf(shards: number): { name: string; codec: typeof Row; key: 'id' } {
  return { name: `bench-${shards}`, codec: Row, key: 'id' };
}

/** Where a shard's process answers with no table behind it. */
export function bareSubject(shards: number, shard: number): string {
  return `bare.${shards}.ask.${shard}`;
}

/** A stream and its one subject. Nobody reads the 'unread' one; the shard's process reads the other. */
export function bareLog(kind: 'unread' | 'read', shards: number, shard: number): string {
  return `bare_${kind}_${shards}_${shard}`;
}

/** Where a shard's process says that it has read one more message. */
export function noticeSubject(shards: number, shard: number): string {
  return `bare.${shards}.read.${shard}`;
}

/** A lookup's reply has each key's row, and a byte that says whether it was found. */
export const REPLY_BYTES_PER_KEY = Row.size + 1;

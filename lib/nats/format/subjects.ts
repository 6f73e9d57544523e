// Every subject of a table begins with `vma.NAME.`, so that one permission covers it.

/** The JetStream stream that is a shard's log. */
export function streamName(table: string, shard: number): string {
  return `vma_${table}_${shard}`;
}

export function logSubject(table: string, shard: number | '*'): string {
  return `vma.${table}.log.${shard}`;
}

/** A shard's holders listen here, as one queue group. */
export function requestSubject(table: string, shard: number): string {
  return `vma.${table}.ask.${shard}`;
}

export const QUEUE_GROUP = 'holders';

/** Where holders send a client the outcomes of its writes. */
export function clientSubject(table: string, client: string): string {
  return `vma.${table}.client.${client}`;
}

/** Where one holder hands out the rest of a long or slow answer. */
export function cursorSubject(table: string, cursor: string): string {
  return `vma.${table}.cursor.${cursor}`;
}

// `updateAsync` as a read and a logged compare-and-set, repeated until no other client came between.
// One client's updates of a key are worked out together, and count as one exchange.
import { joinBytes } from '../../codec/memory';
import { bareKeys, textAt } from '../format/hash';
import { PAST_CAPACITY, ROW_DIFFERS, type Write } from '../format/writes';
import type { Link } from './link';
import type { LogWriter } from './log-writer';
import { notWritten, pastCapacity } from './verdicts';

export interface Update {
  readonly kind: 'update';
  readonly keys: Uint8Array;
  /** No bytes stand for no row, both ways. */
  change(row: Uint8Array): Uint8Array;
  resolve(row: Uint8Array): void;
  reject(error: unknown): void;
}

/** It throws if the shard fails, and leaves the updates that have not ended to the caller. */
export async function runUpdates(link: Link, writer: LogWriter, updates: Update[]): Promise<void> {
  const { schema } = link;
  const { size } = schema.codec;
  const byKey = new Map<string, Update[]>();
  for (const update of updates) {
    const key = textAt(bareKeys(schema, update.keys), 0);
    if (!byKey.get(key)?.push(update)) byKey.set(key, [update]);
  }

  let chains = [...byKey.values()];
  while (chains.length > 0) {
    const keys = joinBytes(chains.map(([first]) => first.keys));
    const { rows, found } = await link
      .lookUp(keys)
      .catch((error) => Promise.reject(notWritten(error)));
    const tries = chains.map((chain, i) =>
      tryChain(chain, rows.subarray(i * size, (i + found[i]) * size)),
    );
    const results = await writer.send(tries.map(({ exchange }) => exchange));
    for (const [i, result] of results.entries()) {
      if (result === PAST_CAPACITY)
        chains[i].forEach((update) => update.reject(pastCapacity(link)));
      else if (result !== ROW_DIFFERS) tries[i].endings.forEach((end) => end());
    }
    chains = chains.filter((_, i) => results[i] === ROW_DIFFERS);
  }
}

/** Even a `change` that throws counts only once the log has shown that it saw the current row. */
function tryChain(chain: Update[], old: Uint8Array): { exchange: Write; endings: (() => void)[] } {
  let next = old;
  const endings = chain.map((update) => {
    try {
      const row = (next = update.change(next));
      return () => update.resolve(row);
    } catch (error) {
      return () => update.reject(error);
    }
  });
  return { exchange: { kind: 'exchange', keys: chain[0].keys, old, next }, endings };
}

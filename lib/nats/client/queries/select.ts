// A page of rows. All of them may be in one shard, so each shard gives its rows up to the page's end.
import { checkOptions } from '../../../checks';
import type { Records } from '../../../codec/records';
import {
  checkPage,
  chooseOrder,
  comparatorOf,
  PAGE_KEYS,
  placeReaderOf,
} from '../../../ops/select/order';
import { askForBytes, type QueryOptions, type Shards } from './ask-all';
import { joinRows, pick } from './order';

export async function select(
  shards: Shards,
  given: QueryOptions | undefined,
): Promise<{ records: Records<unknown> }> {
  const { codec, key } = shards.schema;
  const options = checkOptions('options', given, ['signal', ...PAGE_KEYS]);
  const order = chooseOrder(codec, options as object, key);
  const { offset, limit } = checkPage(options as object);
  const skipped = shards.queues.length === 1 ? offset : 0;
  const page = { offset: skipped, limit: offset - skipped + limit };
  const answers = await askForBytes(shards, 'select', { ...options, ...page });

  const { view, rows } = joinRows(answers, codec.size);
  const [placeAt, compare] = [placeReaderOf(order), comparatorOf(order)];
  const placed = rows.map((row) => ({ row, place: placeAt(view, row, 0) }));
  placed.sort((a, b) => compare(a.place, b.place));
  const chosen = placed.slice(offset - skipped, page.limit).map(({ row }) => row);
  return { records: pick(view, codec, chosen) };
}

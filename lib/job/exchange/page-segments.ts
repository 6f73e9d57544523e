// For work that needs the elements in index order while their pages alternate between cards: segments
// that never leave a page, so that each has a place in that order.
import type { Span } from '../../checks';
import { policyOf } from '../policy';
import type { ArrayShard } from '../shards';

/** Cards tell each other of so many segments at a time. It is far more than a round of the channels. */
export const MAX_SEGMENTS_IN_STEP = 2 ** 18;

/** A page that is shorter by both measures is not worth a work-group. */
const MIN_PAGE = { elements: 32, bytes: 1024 };
const MAX_SEGMENT_BYTES = 128 * 1024;
const MAX_SEGMENTS_IN_ROUND = 2 ** 14;

export type Paging = Pick<ArrayShard, 'pageSize' | 'elementBytes' | 'channelCount'>;

export class PageSegments {
  /** The elements in a segment. */
  readonly length: number;
  readonly perPage: number;
  /** In one round of the channels. */
  readonly perRound: number;

  /** A large page is halved, as often as it can be, so that many groups share it. */
  constructor({ pageSize, elementBytes, channelCount }: Paging) {
    let perPage = 1;
    while (
      pageSize % (2 * perPage) === 0 &&
      (pageSize / perPage) * elementBytes > MAX_SEGMENT_BYTES &&
      2 * perPage * channelCount <= MAX_SEGMENTS_IN_ROUND
    ) {
      perPage *= 2;
    }
    this.length = pageSize / perPage;
    this.perPage = perPage;
    this.perRound = perPage * channelCount;
  }

  /** Whether a shard's kernels can work by such segments. */
  static suit({ card, pageSize, elementBytes, slabLength }: ArrayShard): boolean {
    const isLongEnough = pageSize >= MIN_PAGE.elements || pageSize * elementBytes >= MIN_PAGE.bytes;
    return policyOf(card).runsKernels && isLongEnough && slabLength % pageSize === 0;
  }

  /** The segments that have some of these elements, which an array's indices or local ones name. */
  segmentsOf({ start, count }: Span): Span {
    const first = Math.floor(start / this.length);
    const end = count === 0 ? first : Math.ceil((start + count) / this.length);
    return { start: first, count: end - first };
  }
}

// A page of elements, found as in Floyd and Rivest's selection. A thin sample of the matches tells
// between which two of them the page should lie, a denser one between those narrows that down, and so
// on. The last probe counts the matches before the two and brings all between them. So it proves that
// it has the page, which is of one instant, however the elements have changed since the samples.
import type { ArrayCore } from '../../array/core';
import type { Cancel, Range } from '../../array/options';
import type { Call } from '../../array/schedule/call';
import type { Routine } from '../../array/schedule/task';
import { checkOptions, checkSignal, type Span } from '../../checks';
import { requireLayout } from '../../codec/layout';
import type { Path } from '../../codec/path';
import { Records } from '../../codec/records';
import { codedError } from '../../errors';
import { ACCEPT } from '../../job/conditions/predicate';
import type { Where } from '../../job/conditions/types';
import { fieldOfKey } from '../../job/fields';
import { predicateOf, QUERY_KEYS, runQuery, type Subject } from '../../job/query';
import { narrow, rangesOf } from '../../job/shards';
import type { Bound } from './extract';
import { checkPage, chooseOrder, comparatorOf, type Order, PAGE_KEYS } from './order';
import { type Note, type Probe, probing } from './probe';

export interface SelectOptions<T> extends Range, Cancel {
  where?: Where<T>;
  /** A number field, or `true` for the element itself. NaN and then null come last. Default: the index. */
  orderBy?: Path<T> | true;
  descending?: boolean;
  /** The matches to skip. Default: 0. */
  offset?: number;
  /** It may be Infinity, but a page of over 2^20 elements is refused. Default: 100. */
  limit?: number;
}

export interface Page<T> {
  indices: number[];
  records: Records<T>;
}

interface Request<T> {
  subject: Subject<T>;
  order: Order;
  offset: number;
  limit: number;
}

/** Each element of a page takes some 200 bytes of V8's heap on its way. */
const MAX_PAGE_LENGTH = 2 ** 20;
/** A page that ends within so many matches needs only samples of this size, and no floor. */
const SMALL_SAMPLE = 1024;
const LARGE_SAMPLE = 16 * SMALL_SAMPLE;
/** Beside the page, the last probe brings about two samples' worth of elements of up to this size. */
const USUAL_ELEMENT_BYTES = 512;
/** Reading a denser sample costs nearly as much as reading everything. */
const LEAST_SHIFT_WITHOUT_FLOOR = 5;
/** Bounds lie so many standard deviations from the page. */
const CAUTION = 4;
/** After a miss, samples are larger, and so are the margins, as far as V8's heap allows. */
const GROWTH_AFTER_MISS = 8;
const LARGEST_SAMPLE = 2 ** 17;
const MAX_ATTEMPTS = 16;

/** With `tiesBy`, that field takes the index's place in the order: see `chooseOrder`. */
export async function select<T>(
  core: ArrayCore<T>,
  given: SelectOptions<T> | undefined,
  { tiesBy }: { tiesBy?: string } = {},
): Promise<Page<T>> {
  const options = checkOptions('options', given, [...QUERY_KEYS, ...PAGE_KEYS]);
  requireLayout(core.codec);
  const span = core.spanOf(options);
  const signal = checkSignal(options.signal);
  const order = chooseOrder(core.codec, options, tiesBy);
  const field = order.value && fieldOfKey(order.value);
  const subject = { core, span, predicate: predicateOf(core, options), field };
  const page = checkPage(options);
  const limit = Math.min(page.limit, MAX_PAGE_LENGTH + 1);
  const request = withoutSkipping({ subject, order, offset: page.offset, limit });

  const notes = await runQuery(core, signal, (call) => findPage(call, request));
  if (notes.length > MAX_PAGE_LENGTH) {
    const message = `The page has over ${MAX_PAGE_LENGTH} elements: give select a lower limit`;
    throw codedError('ERR_VMA_OUT_OF_RANGE', message);
  }
  const records = new Records(core.codec, notes.length);
  const { bytes } = records;
  notes.forEach(({ extract }, n) => bytes.set(extract, n * core.elementBytes));
  return { indices: notes.map(({ index }) => index), records };
}

/** In the order of the indices and without a condition, the page is a range. */
function withoutSkipping<T>(request: Request<T>): Request<T> {
  const { subject, order, limit } = request;
  if (!isByIndex(order) || subject.predicate.first !== ACCEPT) return request;
  const offset = Math.min(request.offset, subject.span.count);
  const count = Math.min(limit, subject.span.count - offset);
  const start = order.descending ? subject.span.count - offset - count : offset;
  const span = narrow(subject.span, { start, count });
  return { ...request, subject: { ...subject, span }, offset: 0 };
}

function* findPage<T>(call: Call, request: Request<T>): Routine<Note[]> {
  const { subject, offset, limit } = request;
  const total = rangesOf(subject.core, subject.span).reduce((sum, { count }) => sum + count, 0);
  if (limit === 0 || offset >= total) return [];
  let sample = offset + limit <= SMALL_SAMPLE ? SMALL_SAMPLE : LARGE_SAMPLE;
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const page = yield* closeIn(call, request, { total, sample, attempt });
    if (page) return page;
    sample = Math.min(sample * GROWTH_AFTER_MISS, LARGEST_SAMPLE);
  }
  const message = `Other threads have reordered the elements during ${MAX_ATTEMPTS} attempts to find the page`;
  throw codedError('ERR_VMA_BUSY', message);
}

/** Undefined if the samples have misled, by chance or because another thread has written. */
function* closeIn<T>(
  call: Call,
  { subject, order, offset, limit }: Request<T>,
  { total, sample, attempt }: { total: number; sample: number; attempt: number },
): Routine<Note[] | undefined> {
  const spare = Math.ceil(
    2 * sample * Math.min(USUAL_ELEMENT_BYTES / subject.core.elementBytes, 1),
  );
  let floor: Bound | undefined;
  let ceiling: Bound | undefined;
  // Until a sample has been taken, nothing says how few elements meet a condition.
  let isEstimated = subject.predicate.first === ACCEPT;
  // `between` estimates the matches between the bounds. Each round leaves a fraction of them.
  for (let between = total, salt = attempt * 2 ** 26; ; salt += 2 ** 20) {
    const takesWhole = between <= (isEstimated ? 2 * limit : 0) + spare;
    const isSmall = sample === SMALL_SAMPLE && !floor && between > 2 * sample;
    const leastShift = isSmall ? LEAST_SHIFT_WITHOUT_FLOOR : 0;
    const shift = takesWhole ? 0 : Math.max(Math.ceil(Math.log2(between / sample)), leastShift);
    const room = takesWhole ? 2 * between + 4 * spare : 8 * sample;
    const probe = { order, floor, ceiling, shift, salt: salt % 2 ** 32, room, takesWhole };
    const { upToFloor, notes } = yield* probeShards(call, subject, probe);

    const [first, end] = [offset - upToFloor, offset + limit - upToFloor];
    if (!notes || first < 0 || (shift === 0 && ceiling && end > notes.length)) return undefined;
    if (takesWhole) return notes.slice(first, end);

    const step = 2 ** shift;
    const marginAt = (place: number): number =>
      shift === 0 ? spare / 4 : CAUTION * (Math.sqrt(place / step) + 1);
    const low = Math.min(Math.floor(first / step - marginAt(first)), notes.length);
    const high = Math.ceil(end / step + marginAt(end));
    if (low > 0) floor = boundAt(notes[low - 1]);
    if (high <= notes.length) ceiling = boundAt(notes[high - 1]);
    const all = notes.length + (shift === 0 ? 0 : CAUTION);
    between = (Math.min(high, all) - Math.max(low, 0)) * step;
    isEstimated = true;
  }
}

function* probeShards<T>(
  call: Call,
  subject: Subject<T>,
  probe: Probe,
): Routine<{ upToFloor: number; notes: Note[] | undefined }> {
  const span = spanUpToCeiling(subject.span, probe);
  const findings = yield* probing.answer(call, { ...subject, span }, probe);
  const upToFloor = findings.reduce((sum, it) => sum + it.upToFloor, 0);
  const lists = findings.map(({ notes }) => notes);
  if (lists.length === 1 || lists.includes(undefined)) {
    return { upToFloor, notes: lists.length === 1 ? lists[0] : undefined };
  }
  return { upToFloor, notes: (lists as Note[][]).flat().sort(comparatorOf(probe.order)) };
}

/** In the order of the indices, what lies past the ceiling needs no reading. */
function spanUpToCeiling(span: Span, { order, ceiling }: Probe): Span {
  if (!ceiling || !isByIndex(order)) return span;
  const { index } = ceiling;
  if (order.descending) return { start: index, count: span.start + span.count - index };
  return { start: span.start, count: index + 1 - span.start };
}

function isByIndex({ value, tie }: Order): boolean {
  return !value && !tie;
}

function boundAt({ index, extract }: Note): Bound {
  return { index, extract: [...extract] };
}

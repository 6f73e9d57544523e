// A card fails in the middle of a query or a kernel, at each of its device calls in turn.
const { deviceFailure, range, seededRandom } = require('../support/helpers');
const { failCalls, inspectCard, mend, rig, vma } = require('../support/rig');
const { REPLAY, SEED } = require('../support/seed');
const { isLong, onEverySetup } = require('../support/setups');

const { VirtualMultiArray, Records, struct, u8, u16, u32 } = vma;

/** A sort takes a pass for each byte of its key, so `rank` is short. */
const Item = struct({ key: u32, tag: u16, rank: u8 });
const LENGTH = 400;
const [START, END] = [30, 371];
const SPAN = { start: START, count: END - START };
const INSIDE = range(SPAN.count, (i) => START + i);
/** These are written through the cache just before the call: in the range, and on both sides. */
const DIRTY = [START - 1, START, 200, END];

const random = seededRandom(SEED);
const ELEMENTS = range(LENGTH, (tag) => ({
  key: random.below(2 ** 32),
  tag,
  rank: random.below(256),
}));
const ADDED_TO = INSIDE.filter(() => random() < 0.5);

const withKey = (element, key) => ({ ...element, key: key >>> 0 });
const mapInside = (elements, change) =>
  elements.map((element, i) => (i >= START && i < END ? change(element, i) : element));

/**
 * `after(elements)` and `result(elements)` say what a call that succeeds leaves and gives. One that
 * fails leaves each element old or new, or with `mayScramble` anything in its range.
 */
const OPERATIONS = [
  {
    name: 'sort',
    mayScramble: true,
    call: (array) => array.sort({ ...SPAN, by: 'rank' }),
    after(elements) {
      const sorted = elements.slice(START, END).sort((a, b) => a.rank - b.rank);
      return elements.toSpliced(START, SPAN.count, ...sorted);
    },
  },
  {
    name: 'scan',
    mayScramble: true,
    call: (array) => array.scan({ ...SPAN, field: 'key', inclusive: true }),
    after(elements) {
      let total = 0;
      return mapInside(elements, (element) => withKey(element, (total += element.key)));
    },
  },
  {
    name: 'transform',
    needsOpenCl: true,
    call: (array) =>
      array.transform('x.key += steps(i % 2); x.tag += 1;', {
        ...SPAN,
        tables: { steps: Records.from(u32, [5, 7]) },
      }),
    after: (elements) =>
      mapInside(elements, (it, i) => withKey({ ...it, tag: it.tag + 1 }, it.key + [5, 7][i % 2])),
  },
  {
    name: 'topK',
    call: (array) => array.topK(20, { ...SPAN, field: 'key' }),
    after: (elements) => elements,
    result: (elements) =>
      INSIDE.map((index) => ({ index, value: elements[index].key }))
        .sort((a, b) => b.value - a.value)
        .slice(0, 20),
  },
  {
    name: 'addMany',
    call: (array) => array.addMany(ADDED_TO, Uint32Array.from(ADDED_TO), { field: 'key' }),
    after: (elements) =>
      mapInside(elements, (it, i) => (ADDED_TO.includes(i) ? withKey(it, it.key + i) : it)),
  },
];

/** A small card counts its scratch in `allocatedBytes`, where a large one keeps it for reuse. */
const RIGGINGS = [
  { slabs: 'one slab', rigging: { maxBufferBytes: 2 ** 18 } },
  { slabs: 'several slabs', rigging: { maxBufferBytes: 1024, memoryBytes: 2 ** 20 } },
];

const isSame = (a, b) => a.key === b.key && a.tag === b.tag && a.rank === b.rank;
const allocatedOn = (cards) => cards.map((card) => inspectCard(card).allocatedBytes);

/** Every element equals the one at its index in at least one of `versions`. */
function expectEachFrom(elements, versions, isExempt = () => false) {
  const isRight = (i) => isExempt(i) || versions.some((it) => isSame(it[i], elements[i]));
  const wrong = range(LENGTH).filter((i) => !isRight(i));
  const show = (index) => ({ index, is: elements[index], may: versions.map((it) => it[index]) });
  expect(wrong.slice(0, 3).map(show)).toEqual([]);
}

/** Reads from the cards and through the cache, which must agree. */
function contentsOf(array) {
  const cached = DIRTY.map((index) => array.get(index));
  const elements = [...array.read(0, LENGTH)];
  expect(DIRTY.map((index) => elements[index])).toEqual(cached);
  expectEachFrom([...array], [elements]);
  return elements;
}

function expectDone(operation, array, before, result) {
  expect(result).toEqual(operation.result?.(before));
  expectEachFrom(contentsOf(array), [operation.after(before)]);
}

function makeArray(cards) {
  const stale = ELEMENTS.map((element, i) =>
    DIRTY.includes(i) ? { ...element, key: 0 } : element,
  );
  const options = { cards, memMult: cards.map(() => 1), pageSize: 32, activePages: 8 };
  const array = VirtualMultiArray.from(Item, stale, options);
  for (const index of DIRTY) array.set(index, ELEMENTS[index]);
  return array;
}

/** Returns whether the call reached the failure, and whether it rejected. */
async function attempt(operation, cards, failing, failure) {
  const array = makeArray(cards);
  try {
    const allocated = allocatedOn(cards);
    const { failures } = inspectCard(failing);
    failCalls(failing, failure);
    const [{ status, value, reason }] = await Promise.allSettled([operation.call(array)]);
    mend(failing);
    const isReached = inspectCard(failing).failures > failures;
    expect(allocatedOn(cards)).toEqual(allocated);

    if (status === 'fulfilled') {
      expectDone(operation, array, ELEMENTS, value);
      return { isReached, hasRejected: false };
    }
    if (!isReached) throw reason;
    expect(reason).toEqual(deviceFailure());
    const left = contentsOf(array);
    // Running out of memory is no failure of the card: scratch is reserved before anything changes.
    const isScrambled = operation.mayScramble && reason.code === 'ERR_VMA_DEVICE';
    const isExempt = (index) => isScrambled && index >= START && index < END;
    expectEachFrom(left, [ELEMENTS, operation.after(ELEMENTS)], isExempt);

    expectDone(operation, array, left, await operation.call(array));
    return { isReached, hasRejected: true };
  } catch (error) {
    const where = JSON.stringify({ card: cards.indexOf(failing), ...failure });
    error.message = `${REPLAY}\nWith the failure ${where}:\n${error.message}`;
    throw error;
  } finally {
    mend(failing);
    array.close();
  }
}

/** A sort in runs makes hundreds of calls, so a short run draws some of the later ones. */
function stepAfter(calls, operation, cards) {
  const draws = operation.name === 'sort' && calls >= 12 && !isLong;
  return draws ? 1 + random.below(12 * cards.length) : 1;
}

/** Returns how many of the failures made the call reject. */
async function failEachCall(operation, cards, failing, atTheWait) {
  let rejections = 0;
  for (let after = 0; ; after += stepAfter(after, operation, cards)) {
    const outcome = await attempt(operation, cards, failing, { after, atTheWait });
    expect(allocatedOn(cards)).toEqual(cards.map(() => 0));
    if (!outcome.isReached) return rejections;
    if (outcome.hasRejected) rejections++;
  }
}

onEverySetup('a failure in mid-call', (realCards) => {
  const runsKernels = realCards.every(({ kind }) => kind !== 'host');
  const operations = OPERATIONS.filter(({ needsOpenCl }) => runsKernels || !needsOpenCl);

  describe.each(RIGGINGS)('with $slabs', ({ rigging }) => {
    test.each(operations)(
      'of $name does no more harm than is documented',
      async (operation) => {
        const cards = realCards.map((card) => rig(card, rigging));
        // A first use has calls of its own, such as compiling, which would shift the later ones.
        await attempt(operation, cards, cards[0], { count: 0 });
        for (const failing of cards) {
          for (const atTheWait of [false, true]) {
            expect(await failEachCall(operation, cards, failing, atTheWait)).toBeGreaterThan(0);
          }
        }
      },
      240_000,
    );
  });
});

// Reading a range under a condition. sweep.ts is the host's side, and defines the structs.
//
// A launch gives each group a segment, which lies in one slab and is read tile by tile. In a tile,
// each work-item has ROUNDS loads under way, and neighbours load neighbouring memory. A slab has at
// most 2^30 bytes, so indices and offsets within it fit 32 bits.
//
// One general program serves every type and condition. For a long range the host also defines:
//   FIXED_SHAPE  the Shape as constants, so that the compiler drops all other cases
//   Lane         where the elements are bare scalars, their type: a load then takes 16 bytes

#ifdef Lane
#define LANES ((uint)(16 / sizeof(Lane)))
#else
#define LANES 1U
#endif
#define TILE (ROUNDS * GROUP * LANES)

// A condition is a list of tests, each of which names the test to make next, or the verdict.
#define REJECT 0xFFFFFFFEU
#define ACCEPT 0xFFFFFFFFU
enum { KEY_IN_RANGE, KEY_IN_LIST, BYTES_EQUAL };

enum { EVERY_ELEMENT, ONE_RANGE, LIST_OF_TESTS };

#define SWEEP_PARAMETERS \
  WINDOW_PARAMETERS, const Selection selection, global const Test *tests, const Cut cut

typedef struct {
  Selection selection;
  global uchar* slab;
  ulong slab_start;  // The local index of the slab's first element.
  uint begin;        // Within the slab.
  uint end;          // A kernel sets it to 0 to skip the segment.
  uint first_tile;
  uint number;  // Among all the range's segments.
} Segment;

INLINE Segment segment_of(WINDOW_PARAMETERS, const Selection selection, const Cut cut) {
  Segment segment;
  segment.selection = selection;
#ifdef FIXED_SHAPE
  const Shape shape = FIXED_SHAPE;
  segment.selection.shape = shape;
#endif
  const uint in_window = cut.first_in_window + GROUP_NUMBER;
  const uint slab = SLABS == 1 ? 0 : in_window / cut.segments_per_slab;
  const uint start = (in_window - slab * cut.segments_per_slab) * cut.segment_length;
  const uint end = min(start + cut.segment_length, window.slab_length);
  segment.slab = SLAB(slab);
  segment.slab_start = window.origin + (ulong)slab * window.slab_length;
  segment.begin = max(segment.slab_start + start, window.begin) - segment.slab_start;
  segment.end = min(segment.slab_start + end, window.end) - segment.slab_start;
  segment.first_tile = segment.begin - segment.begin % LANES;
  segment.number = cut.first_number + GROUP_NUMBER;
  return segment;
}

// The segment of the group that runs this.
#define OWN_SEGMENT segment_of(SLAB_ARGUMENTS, window, selection, cut)

INLINE uint stir_word(const uint word) {
  const uint product = word * 0x9E3779B1U;
  return product ^ (product >> 15);
}

// conditions/key-set.ts builds the set, and describes it. Half of its slots or more end the search.
INLINE bool is_in_set(const ulong key, global const uchar* set, const uint slots, const uint seed) {
  const uint hash = stir_word(stir_word(stir_word((uint)key ^ seed) ^ (uint)(key >> 32)));
  uint slot = hash & (slots - 1);
  if ((set[8 * slots + slot] >> (hash >> 29) & 1) == 0) return false;
  global const ulong* keys = (global const ulong*)set;
  const ulong empty = keys[slots + slots / 8];
  while (keys[slot] != key && keys[slot] != empty) {
    slot = (slot + 1) & (slots - 1);
  }
  return keys[slot] == key || key == empty;
}

INLINE bool passes(global const uchar* element, const Test test, global const uchar* operand) {
  if (test.mode == BYTES_EQUAL) {
    uint same = 0;
    while (same < test.operand_bytes && element[test.field.offset + same] == operand[same]) {
      ++same;
    }
    return same == test.operand_bytes;
  }
  const ulong key = key_of(load_bits(element, test.field), test.field);
  if (test.mode == KEY_IN_RANGE) return test.low <= key && key <= test.high;
  return is_in_set(key, operand, test.operand_bytes / 9, test.low);
}

INLINE bool is_in_range(const Bits bits, const Selection selection) {
  const Bits above_low = key_of(bits, selection.shape.tested) - (Bits)selection.low;
  return above_low <= (Bits)selection.width;
}

INLINE bool matches(global const uchar* element, const Selection selection,
                    global const Test* tests) {
  if (selection.shape.filter == EVERY_ELEMENT) return true;
  if (selection.shape.filter == ONE_RANGE) {
    return is_in_range(load_bits(element, selection.shape.tested), selection) != selection.negated;
  }
  uint next = selection.first_test;
  while (next < REJECT) {
    const Test test = tests[next];
    global const uchar* operand = (global const uchar*)tests + test.operand_offset;
    next = passes(element, test, operand) ? test.if_true : test.if_false;
  }
  return next == ACCEPT;
}

// What one load gives a work-item.
typedef struct {
  Bits values[LANES];
  uint first;  // The index of values[0].
  uint hits;   // A bit for each value that lies in the segment and matches.
} Chunk;

#define ALL_LANES ((1U << LANES) - 1)
#define IS_HIT(chunk, lane) (((chunk).hits & (1U << (lane))) != 0)
#define FOR_EACH_ROUND UNROLL for (uint round = 0; round < ROUNDS; ++round)
#define FOR_EACH_LANE UNROLL for (uint lane = 0; lane < LANES; ++lane)
#define FOR_EACH_TILE(segment) \
  for (uint tile = (segment).first_tile; tile < (segment).end; tile += TILE)

#ifdef Lane
typedef union {
  uint4 whole;
  Lane lanes[LANES];
} Vector;
#endif

// Past the segment's end it loads the last element again, so that no load hides behind a branch.
INLINE Chunk load_chunk(global const Test* tests, const Segment segment, const uint tile,
                        const uint round) {
  const Selection selection = segment.selection;
  Chunk chunk;
  chunk.first = tile + (round * GROUP + (uint)get_local_id(0)) * LANES;
  const uint index = min(chunk.first, segment.end - 1);
#ifdef Lane
  Vector vector;
  vector.whole = ((global const uint4*)segment.slab)[index / LANES];
  uint inside = 0;
  FOR_EACH_LANE {
    chunk.values[lane] = vector.lanes[lane];
    inside |= (uint)is_in_range(chunk.values[lane], selection) << lane;
  }
  const uint passing = inside ^ (selection.negated * ALL_LANES);
  chunk.hits = selection.shape.filter == EVERY_ELEMENT ? ALL_LANES : passing;
  const uint before = clamp((int)(segment.begin - chunk.first), 0, (int)LANES);
  const uint until = clamp((int)(segment.end - chunk.first), 0, (int)LANES);
  chunk.hits &= (1U << until) - (1U << before);
#else
  global const uchar* element = segment.slab + index * selection.shape.element_bytes;
  chunk.values[0] = load_bits(element, selection.shape.value);
  chunk.hits = matches(element, selection, tests) & (chunk.first < segment.end);
#endif
  return chunk;
}

#define LOAD_TILE(chunks, segment) \
  Chunk chunks[ROUNDS];            \
  FOR_EACH_ROUND chunks[round] = load_chunk(tests, segment, tile, round)

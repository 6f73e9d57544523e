// Reading a slab under a condition. It mirrors native/compute/{predicate,sweep}.h.
//
// A launch cuts its part of a slab into segments, one for each group, which reads it tile by tile.
// In a tile, each work-item has ROUNDS loads in flight, and neighbours load neighbouring memory.
// A slab has at most 2^30 bytes, so indices and offsets within it fit 32 bits.
//
// One general program serves every type and condition. For a long sweep the host also defines:
//   FIXED_SHAPE  the Shape as constants, so that the compiler drops all other cases
//   Lane         where the elements are bare scalars, their type: a load then takes 16 bytes

#define ROUNDS 4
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

typedef struct {
  Field field;
  ulong low;
  ulong high;
  uint mode;
  uint if_true;
  uint if_false;
  uint operand_offset;  // In bytes from the first test.
  ulong operand_bytes;
} Test;

enum { EVERY_ELEMENT, ONE_RANGE, LIST_OF_TESTS };

typedef struct {
  Field value;
  Field tested;  // By ONE_RANGE.
  uint element_bytes;
  uint filter;
} Shape;

typedef struct {
  Shape shape;
  Order order;
  ulong low;
  ulong width;
  uint negated;
  uint first_test;
} Query;

typedef struct {
  ulong slab_start;  // The index on this card of the slab's first element.
  uint begin;
  uint end;
  uint origin;  // Where the first segment would begin if it were whole.
  uint segment_size;
  uint first_slot;  // Each group has one slot on the board, for its input or its result.
  uint unused;
} Cut;

#define SWEEP_PARAMETERS \
  global uchar *slab, const Query query, global const Test *tests, const Cut cut, global ulong2 *board

typedef struct {
  Query query;
  uint begin;
  uint end;
  uint first_tile;
  uint slot;
} Segment;

INLINE Segment segment_of(const Query query, const Cut cut) {
  Segment segment;
  segment.query = query;
#ifdef FIXED_SHAPE
  const Shape shape = FIXED_SHAPE;
  segment.query.shape = shape;
#endif
  const uint start = cut.origin + (uint)get_group_id(0) * cut.segment_size;
  segment.begin = max(start, cut.begin);
  segment.end = min(start + cut.segment_size, cut.end);
  segment.first_tile = segment.begin - segment.begin % LANES;
  segment.slot = cut.first_slot + get_group_id(0);
  return segment;
}

INLINE bool passes(global const uchar* element, const Test test, global const uchar* operand) {
  if (test.mode == BYTES_EQUAL) {
    uint same = 0;
    while (same < test.field.bytes && element[test.field.offset + same] == operand[same]) {
      ++same;
    }
    return same == test.field.bytes;
  }
  const ulong key = key_of(load_bits(element, test.field), test.field);
  if (test.mode == KEY_IN_RANGE) return test.low <= key && key <= test.high;

  global const ulong* keys = (global const ulong*)operand;
  uint first = 0;
  for (uint count = test.operand_bytes / 8; count > 1; count -= count / 2) {
    if (keys[first + count / 2] <= key) first += count / 2;
  }
  return keys[first] == key;
}

INLINE bool is_in_range(const Bits bits, const Query query) {
  const Bits above_low = key_of(bits, query.shape.tested) - (Bits)query.low;
  return above_low <= (Bits)query.width;
}

INLINE bool matches(global const uchar* element, const Query query, global const Test* tests) {
  if (query.shape.filter == EVERY_ELEMENT) return true;
  if (query.shape.filter == ONE_RANGE) {
    return is_in_range(load_bits(element, query.shape.tested), query) != query.negated;
  }
  uint next = query.first_test;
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
INLINE Chunk load_chunk(global const uchar* slab, global const Test* tests, const Segment segment,
                        const uint tile, const uint round) {
  const Query query = segment.query;
  Chunk chunk;
  chunk.first = tile + (round * GROUP + (uint)get_local_id(0)) * LANES;
  const uint index = min(chunk.first, segment.end - 1);
#ifdef Lane
  Vector vector;
  vector.whole = ((global const uint4*)slab)[index / LANES];
  uint inside = 0;
  FOR_EACH_LANE {
    chunk.values[lane] = vector.lanes[lane];
    inside |= (uint)is_in_range(chunk.values[lane], query) << lane;
  }
  chunk.hits = query.shape.filter == EVERY_ELEMENT ? ALL_LANES : inside ^ (query.negated * ALL_LANES);
  const uint before = clamp((int)(segment.begin - chunk.first), 0, (int)LANES);
  const uint until = clamp((int)(segment.end - chunk.first), 0, (int)LANES);
  chunk.hits &= (1U << until) - (1U << before);
#else
  global const uchar* element = slab + index * query.shape.element_bytes;
  chunk.values[0] = load_bits(element, query.shape.value);
  chunk.hits = matches(element, query, tests) & (chunk.first < segment.end);
#endif
  return chunk;
}

#define LOAD_TILE(chunks, segment) \
  Chunk chunks[ROUNDS];            \
  FOR_EACH_ROUND chunks[round] = load_chunk(slab, tests, segment, tile, round)

// Makes an element's key: see layout.ts. card/structs.ts defines the structs, and the host also:
//   KEY_ROOM  at least the words of a key, and in a program for one layout just those
// A program that is built for one layout has its numbers as constants, and so keeps keys in registers:
//   FIXED_SIZES                       the Sizes
//   FOR_EACH_PART, FOR_EACH_ACCUMULATOR  their statement once for each
//   ROW_WORDS, RowVector              where an element is loaded whole: its words, and the widest load
//   LOADS_ONCE                        0 if the condition reads the element on its own

#ifdef FIXED_SIZES
// Compilers unroll a function's loops before they inline it, so the bounds must be literal.
#define UNROLL_IF_FIXED _Pragma("unroll")
#define KEY_WORDS KEY_ROOM
#else
#define UNROLL_IF_FIXED
#define KEY_WORDS plan.sizes.key_words
#define FOR_EACH_PART(statement)                \
  for (uint n = 0; n < plan.sizes.parts; ++n) { \
    const Part part = plan.parts[n];            \
    statement;                                  \
  }
#define FOR_EACH_ACCUMULATOR(statement)                   \
  for (uint n = 0; n < plan.sizes.accumulators; ++n) {    \
    const Accumulator accumulator = plan.accumulators[n]; \
    statement;                                            \
  }
#endif

#define FOR_EACH_KEY_WORD UNROLL_IF_FIXED for (uint word = 0; word < KEY_WORDS; ++word)

enum { SCALAR_PART, TEXT_PART, ENUM_PART, INTEGER_BUCKET_PART, FLOAT_BUCKET_PART };

typedef struct {
  Sizes sizes;
  uint2 seed;
  global const Setting* settings;  // One for each part.
  global const Part* parts;
  global const Accumulator* accumulators;
  global const Column* columns;
  global const uint* enum_orders;
} Plan;

#define PLAN_PARAMETERS const Contents contents, global const uchar *restrict lists

INLINE Plan plan_of(PLAN_PARAMETERS) {
  Plan plan;
#ifdef FIXED_SIZES
  const Sizes sizes = FIXED_SIZES;
  plan.sizes = sizes;
#else
  plan.sizes = contents.sizes;
#endif
  plan.seed = (uint2)(contents.seed_low, contents.seed_high);
  plan.settings = (global const Setting*)lists;
  plan.parts = (global const Part*)(lists + contents.parts_at);
  plan.accumulators = (global const Accumulator*)(lists + contents.accumulators_at);
  plan.columns = (global const Column*)(lists + contents.columns_at);
  plan.enum_orders = (global const uint*)(lists + contents.enum_orders_at);
  return plan;
}

// One element. `bytes_at` gives up to four of its bytes as a little-endian number.
#ifdef ROW_WORDS
typedef struct {
  uint words[ROW_WORDS];
} Row;

// Unless a list of tests will read it again, the cache is asked to keep the table rather than this.
INLINE RowVector load_vector(global const RowVector* vector) {
#if HAS_PTX && LOADS_ONCE && ROW_WORDS % 4 == 0
  uint x, y, z, w;
  __asm__("ld.global.cs.v4.u32 {%0, %1, %2, %3}, [%4];"
          : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
          : "l"(vector));
  return (uint4)(x, y, z, w);
#elif HAS_PTX && LOADS_ONCE && ROW_WORDS % 2 == 0
  uint x, y;
  __asm__("ld.global.cs.v2.u32 {%0, %1}, [%2];" : "=r"(x), "=r"(y) : "l"(vector));
  return (uint2)(x, y);
#else
  return *vector;
#endif
}

// The compiler drops the loads of the words that nothing reads.
INLINE Row load_row(global const uchar* element, const Plan plan) {
  Row row;
  const uint width = sizeof(RowVector) / 4;
  UNROLL_IF_FIXED for (uint word = 0; word < ROW_WORDS; word += width) {
    union {
      RowVector whole;
      uint words[sizeof(RowVector) / 4];
    } vector;
    vector.whole = load_vector((global const RowVector*)element + word / width);
    UNROLL_IF_FIXED for (uint n = 0; n < width; ++n) {
      row.words[word + n] = vector.words[n];
    }
  }
  return row;
}

INLINE uint bytes_at(const Row* row, const uint offset, const uint count) {
  const uint shift = 8 * (offset % 4);
  uint bytes = row->words[offset / 4] >> shift;
  if (offset % 4 + count > 4) bytes |= row->words[offset / 4 + 1] << (32 - shift);
  return bytes & (UINT_MAX >> (32 - 8 * count));
}
#else
typedef struct {
  global const uchar* element;
  uint misalignment;
} Row;

INLINE Row load_row(global const uchar* element, const Plan plan) {
  const Row row = {element, plan.sizes.element_bytes % 4};
  return row;
}

INLINE uint bytes_at(const Row* row, const uint offset, const uint count) {
  global const uchar* at = row->element + offset;
  if (count == 4 && (row->misalignment | offset % 4) == 0) return *(global const uint*)at;
  uint bytes = 0;
  for (uint byte = 0; byte < count; ++byte) {
    bytes |= (uint)at[byte] << (8 * byte);
  }
  return bytes;
}
#endif

INLINE ulong bits_in(const Row* row, const Field field) {
  if (field.bytes < 8) return bytes_at(row, field.offset, field.bytes);
  return upsample(bytes_at(row, field.offset + 4, 4), bytes_at(row, field.offset, 4));
}

INLINE bool is_null_in(const Row* row, const Field field, const uint is_nullable) {
  return is_nullable && bytes_at(row, field.offset + field.bytes, 1) == 0;
}

INLINE ulong all_bits_of(const Field field) {
  return ULONG_MAX >> (64 - 8 * field.bytes);
}

INLINE uint reverse_bytes(const uint word) {
  return rotate(word & 0x00FF00FFU, 24U) | rotate(word & 0xFF00FF00U, 8U);
}

INLINE Field double_field() {
  const Field field = {0, 8, FLOAT, 1};
  return field;
}

// NaN comes last in both directions.
INLINE ulong rank_in(const ulong bits, const Field field, const uint descends) {
  const Ranking ranking = {descends ? all_bits_of(field) : 0, all_bits_of(field)};
  return rank_of(bits, field, ranking);
}

#if HAS_DOUBLES
// A fused multiply-add would round otherwise than JavaScript does.
#pragma OPENCL FP_CONTRACT OFF

INLINE double double_of(const ulong bits, const Field field) {
  const ulong term = term_of(bits, field);
  if (field.kind == FLOAT) return as_double(term);
  return field.kind == SIGNED ? (double)(long)term : (double)term;
}

INLINE ulong float_bucket_of(const ulong bits, const Field field, global const Setting* setting) {
  const double width = as_double(setting->width);
  const double origin = as_double(setting->origin);
  return as_ulong(origin + floor((double_of(bits, field) - origin) / width) * width);
}
#endif

INLINE ulong all_bits_of_part(const Part part) {
  return part.value_words == 2 ? ULONG_MAX : UINT_MAX;
}

// For any part but text. An integer's bucket is the key of its first value, or 0 if the field can't
// hold that. `origin` is then the lowest key at which a bucket begins.
INLINE ulong rank_of_part(const Row* row, const Plan plan, const Part part, const uint n) {
  global const Setting* setting = plan.settings + n;
  const ulong bits = bits_in(row, part.field);
  const ulong flip = setting->descends ? all_bits_of_part(part) : 0;
  if (part.kind == ENUM_PART) {
    return plan.enum_orders[setting->ranks_at + min((uint)bits, setting->last_position)] ^ flip;
  }
  if (part.kind == INTEGER_BUCKET_PART) {
    const ulong key = key_of(bits, part.field);
    return (key < setting->origin ? 0 : key - (key - setting->origin) % setting->width) ^ flip;
  }
#if HAS_DOUBLES
  if (part.kind == FLOAT_BUCKET_PART) {
    return rank_in(float_bucket_of(bits, part.field, setting), double_field(), setting->descends);
  }
#endif
  return rank_in(bits, part.field, setting->descends);
}

INLINE void put_part(uint* key, const Row* row, const Plan plan, const Part part, const uint n) {
  const bool is_null = is_null_in(row, part.field, part.is_nullable);
  if (part.is_nullable) key[part.word] = is_null;
  const uint first = part.word + part.is_nullable;
  if (part.kind == TEXT_PART) {
    const uint flip = plan.settings[n].descends ? UINT_MAX : 0;
    FOR_EACH_KEY_WORD {
      if (word >= part.value_words) continue;
      const uint count = min(part.field.bytes - 4 * word, 4U);
      const uint bytes = bytes_at(row, part.field.offset + 4 * word, count);
      key[first + word] = is_null ? 0 : reverse_bytes(bytes) ^ flip;
    }
    return;
  }
  const ulong rank = is_null ? 0 : rank_of_part(row, plan, part, n);
  if (part.value_words == 2) key[first] = rank >> 32;
  key[first + part.value_words - 1] = rank;
}

INLINE void make_key(uint* key, const Row* row, const Plan plan) {
  FOR_EACH_PART(put_part(key, row, plan, part, n))
}

// The seed is drawn at random, so that nobody can choose keys that collide.
INLINE uint2 hash_of(const uint* key, const Plan plan) {
  ulong hash = upsample(plan.seed.y, plan.seed.x);
  FOR_EACH_KEY_WORD {
    hash = (hash ^ key[word]) * 0x9E3779B97F4A7C15UL;
    hash ^= hash >> 32;
  }
  hash *= 0xD6E8FEB86659FD93UL;
  return (uint2)((uint)(hash >> 32), (uint)(hash ^ (hash >> 32)));
}

// In a slot, a zero word is one that nobody has written. So a key's words are stored XORed with a
// mask that equals none of them. The header has the mask's number, and else bits of the hash.
#define MASK_NUMBERS 1024U
#define FIRST_MASK 0xB5E1C700U
#define IS_TAKEN 0x80000000U

INLINE uint mask_of(const uint header) {
  return FIRST_MASK + header % MASK_NUMBERS;
}

INLINE uint header_of(const uint* key, const uint2 hash, const Plan plan) {
  for (uint number = 0;; ++number) {
    bool is_free = true;
    FOR_EACH_KEY_WORD is_free &= key[word] != FIRST_MASK + number;
    if (is_free) return IS_TAKEN | (hash.y & -MASK_NUMBERS) | number;
  }
}

INLINE uint key_word_in(global const uint* slot, const uint word) {
  return slot[1 + word] ^ mask_of(slot[0]);
}

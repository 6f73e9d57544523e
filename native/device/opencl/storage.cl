// The kernels that every array needs: zero, fill, gather and scatter.
//
// Elements move as words of 1, 2, 4, 8 or 16 bytes, the widest that divides the element's size.
// One work-item moves one word, so neighbours touch neighbouring memory whatever the element.
// A slab has at most 2^30 bytes, so word offsets within one fit 32 bits; element indices don't.

// A launch takes a window of SLABS slabs as arguments: see `slabMacros` in program.h.

typedef struct {
  ulong first_index;  // Of the window's first slab.
  uint elements_per_slab;
  uint words_per_element;
  uint batch_words;
  uint table_mask;  // 0 where no index comes twice, and there is no table.
} Batch;
typedef char batch_has_the_size_that_the_host_sends[sizeof(Batch) == 24 ? 1 : -1];

typedef struct {
  bool inside;  // Whether this launch moves the work-item's word.
  uint position;
  uint slab;
  uint word;
} Place;

Place place_of(global const ulong* indices, const Batch batch) {
  const uint id = get_global_id(0);
  Place place = {false, 0, 0, 0};
  if (id >= batch.batch_words) return place;

  place.position = id / batch.words_per_element;
  // An index below the window wraps round, to far above it. A skipped one is there already.
  const ulong index = indices[place.position] - batch.first_index;
  if (index >= (ulong)batch.elements_per_slab * SLABS) return place;

  place.inside = true;
  place.slab = index / batch.elements_per_slab;
  const uint element = index - (ulong)place.slab * batch.elements_per_slab;
  place.word = element * batch.words_per_element + id % batch.words_per_element;
  return place;
}

// Equal indices in a scatter are settled in a hash table with linear probing. A slot holds 0, or
// one more than the highest position so far of the index that took it. At most half are taken.

uint first_slot(ulong index, uint mask) {
  return (uint)((index * 0x9E3779B97F4A7C15UL) >> 32) & mask;
}

kernel void elect_last(global const ulong* indices, uint count, global uint* table, uint mask) {
  const uint position = get_global_id(0);
  if (position >= count) return;
  const ulong index = indices[position];
  uint slot = first_slot(index, mask);
  for (uint probes = 0; probes <= mask; ++probes) {
    const uint holder = atomic_cmpxchg(&table[slot], 0, position + 1);
    if (holder == 0) return;
    if (indices[holder - 1] == index) {
      atomic_max(&table[slot], position + 1);
      return;
    }
    slot = (slot + 1) & mask;
  }
}

bool is_last(global const ulong* indices, uint position, global const uint* table, uint mask) {
  if (mask == 0) return true;
  const ulong index = indices[position];
  uint slot = first_slot(index, mask);
  for (uint probes = 0; probes <= mask; ++probes) {
    const uint holder = table[slot];
    if (holder == position + 1) return true;
    if (holder == 0 || indices[holder - 1] == index) return false;
    slot = (slot + 1) & mask;
  }
  return false;
}

kernel void zero(global uint4* target, uint words) {
  const uint id = get_global_id(0);
  if (id < words) target[id] = (uint4)(0);
}

#define DEFINE_KERNELS(Word, bytes)                                                            \
  kernel void fill_##bytes(global Word* target, uint first, uint words,                        \
                           global const Word* pattern, uint period) {                          \
    const uint id = get_global_id(0);                                                          \
    if (id < words) target[first + id] = pattern[id % period];                                 \
  }                                                                                            \
                                                                                               \
  kernel void gather_##bytes(SLAB_PARAMETERS(Word), const Batch batch,                         \
                             global const ulong* indices, global Word* values) {               \
    const Place place = place_of(indices, batch);                                              \
    if (place.inside) values[get_global_id(0)] = SLAB(place.slab)[place.word];                 \
  }                                                                                            \
                                                                                               \
  kernel void scatter_##bytes(SLAB_PARAMETERS(Word), const Batch batch,                        \
                              global const ulong* indices, global const Word* values,          \
                              global const uint* table) {                                      \
    const Place place = place_of(indices, batch);                                              \
    if (place.inside && is_last(indices, place.position, table, batch.table_mask)) {           \
      SLAB(place.slab)[place.word] = values[get_global_id(0)];                                 \
    }                                                                                          \
  }

// It is built as two programs, since NVIDIA's account of a program's registers, which the profiler
// reads, is cut off after thirteen kernels.
#ifdef NARROW
DEFINE_KERNELS(uchar, 1)
DEFINE_KERNELS(ushort, 2)
#else
DEFINE_KERNELS(uint, 4)
DEFINE_KERNELS(uint2, 8)
DEFINE_KERNELS(uint4, 16)
#endif

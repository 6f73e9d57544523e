// One card's rows, and the index that finds them. native/table/buckets.h explains the index, and
// has the same structs and the same hash.
//
// The host defines KEY_WORDS, an even number of 32-bit words that hold the key, and a window's
// macros. A launch takes all the slabs: first those of the rows, and then those of the index.

#define NO_ROW 0xFFFFFFFFU
#define SLOTS 12

typedef struct {
  ulong seed;
  ulong probe_mask;
  uint row_bytes;
  uint key_offset;
  uint key_bytes;
  uint rows_per_slab;
  uint row_capacity;
  uint buckets;
  uint buckets_per_slab;
  uint first_index_slab;
} Layout;
typedef char layout_has_the_size_that_the_host_sends[sizeof(Layout) == 48 ? 1 : -1];

typedef struct {
  uchar digests[SLOTS];
  uint overflows;
  uint entries[SLOTS];
} Bucket;

typedef struct {
  Layout layout;
  global uchar* local* slabs;
} Table;

#define TABLE_PARAMETERS SLAB_PARAMETERS, const Layout layout

// Begins a kernel. Choosing among a hundred arguments at each access would take longer than the
// access.
#define OPEN_TABLE(table)                                                                       \
  global uchar* local slabs[SLABS];                                                             \
  const uint slab_count = layout.first_index_slab + layout.buckets / layout.buckets_per_slab + 1; \
  if (get_local_id(0) == 0) NOTE_SLABS(slabs, slab_count);                                      \
  SYNC();                                                                                       \
  const Table table = {layout, slabs}

INLINE global uchar* row_at(const Table table, const uint row) {
  const uint slab = row / table.layout.rows_per_slab;
  return table.slabs[slab] + (row - slab * table.layout.rows_per_slab) * table.layout.row_bytes;
}

INLINE global Bucket* bucket_at(const Table table, const uint bucket) {
  const uint slab = bucket / table.layout.buckets_per_slab;
  global Bucket* first = (global Bucket*)table.slabs[table.layout.first_index_slab + slab];
  return first + (bucket - slab * table.layout.buckets_per_slab);
}

// Zeros follow its bytes.
typedef struct {
  uint words[KEY_WORDS];
} Key;

// Unrolled, a short key stays in registers. A long one would only swell the program.
#if KEY_WORDS <= 16
#define UNROLL_KEY UNROLL
#else
#define UNROLL_KEY
#endif
#define FOR_EACH_KEY_WORD UNROLL_KEY for (uint word = 0; word < KEY_WORDS; ++word)

INLINE Key load_key(const Table table, global const uchar* at) {
  const uint bytes = table.layout.key_bytes;
  Key key;
  if ((((size_t)at | bytes) & 3) == 0) {
    FOR_EACH_KEY_WORD key.words[word] = 4 * word < bytes ? ((global const uint*)at)[word] : 0;
    return key;
  }
  FOR_EACH_KEY_WORD {
    uint bits = 0;
    for (uint byte = 4 * word; byte < min(4 * word + 4, bytes); ++byte) {
      bits |= (uint)at[byte] << (8 * (byte % 4));
    }
    key.words[word] = bits;
  }
  return key;
}

INLINE Key key_of_row(const Table table, const uint row) {
  return load_key(table, row_at(table, row) + table.layout.key_offset);
}

INLINE bool are_equal(const Key a, const Key b) {
  uint difference = 0;
  FOR_EACH_KEY_WORD difference |= a.words[word] ^ b.words[word];
  return difference == 0;
}

INLINE ulong mix_bits(ulong bits) {
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9UL;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBUL;
  return bits ^ (bits >> 31);
}

INLINE ulong hash_of(const Table table, const Key key) {
  ulong hash = table.layout.seed;
  UNROLL_KEY for (uint word = 0; word < KEY_WORDS; word += 2) {
    const ulong piece = key.words[word] | (ulong)key.words[word + 1] << 32;
    if (4 * word < table.layout.key_bytes) hash = mix_bits(hash ^ piece);
  }
  return hash;
}

typedef struct {
  uint bucket;
  uint step;
  uint digest;
  uint counter_shift;  // Within a bucket's `overflows`.
} Probe;

INLINE Probe probe_for(const Table table, const ulong whole_hash) {
  const ulong hash = whole_hash & table.layout.probe_mask;
  Probe probe;
  probe.bucket = ((hash >> 29) * table.layout.buckets) >> 35;
  probe.step = 1 + ((uint)hash >> 10 & 1023) % (table.layout.buckets - 1);
  probe.digest = max((uint)hash & 255, 1U);
  probe.counter_shift = 8 * ((uint)hash >> 8 & 3);
  return probe;
}

// Visits each bucket once at most.
#define FOR_EACH_PROBED(table, probe)                      \
  for (uint visited = 0; visited < (table).layout.buckets; \
       ++visited, (probe).bucket = next_bucket(table, probe))

INLINE uint next_bucket(const Table table, const Probe probe) {
  const uint next = probe.bucket + probe.step;
  return next < table.layout.buckets ? next : next - table.layout.buckets;
}

// A bucket's digests, and in `w` its overflows.
INLINE uint4 head_of(global const Bucket* bucket) {
  return *(global const uint4*)bucket;
}

// Bit n stands for byte n.
INLINE uint zero_bytes_in(const uint word) {
  const uint high_bits = ~(((word & 0x7F7F7F7FU) + 0x7F7F7F7FU) | word) & 0x80808080U;
  return (high_bits * 0x00204081U) >> 28;
}

// A bit for each slot that has this digest.
INLINE uint slots_with(const uint4 head, const uint digest) {
  const uint spread = digest * 0x01010101U;
  return zero_bytes_in(head.x ^ spread) | zero_bytes_in(head.y ^ spread) << 4 |
         zero_bytes_in(head.z ^ spread) << 8;
}

#define FOR_EACH_BIT(bits, mask) for (uint bits = (mask); bits != 0; bits &= bits - 1)

INLINE uint lowest_bit(const uint bits) {
  return 31 - clz(bits & -bits);
}

// No launch that calls this changes the index.
INLINE uint find_row(const Table table, const Key key, const ulong hash) {
  Probe probe = probe_for(table, hash);
  FOR_EACH_PROBED(table, probe) {
    global const Bucket* bucket = bucket_at(table, probe.bucket);
    const uint4 head = head_of(bucket);
    FOR_EACH_BIT(slots, slots_with(head, probe.digest)) {
      const uint row = bucket->entries[lowest_bit(slots)] - 1;
      if (are_equal(key, key_of_row(table, row))) return row;
    }
    if ((head.w >> probe.counter_shift & 255) == 0) break;
  }
  return NO_ROW;
}

// `change` is 1 or -1, and the same in a whole launch. So the word changes 4 * 255 times at most.
INLINE void count_overflow(global Bucket* bucket, const Probe probe, const uint change) {
  uint seen = bucket->overflows;
  for (uint attempt = 0; attempt <= 4 * 255; ++attempt) {
    if ((seen >> probe.counter_shift & 255) == 255) return;
    const uint wanted = seen + (change << probe.counter_shift);
    const uint found = atomic_cmpxchg((volatile global uint*)&bucket->overflows, seen, wanted);
    if (found == seen) return;
    seen = found;
  }
}

// For a key that the index lacks, and that no other work-item enters.
INLINE void enter_row(const Table table, const ulong hash, const uint row) {
  Probe probe = probe_for(table, hash);
  FOR_EACH_PROBED(table, probe) {
    global Bucket* bucket = bucket_at(table, probe.bucket);
    FOR_EACH_BIT(slots, slots_with(head_of(bucket), 0)) {
      const uint slot = lowest_bit(slots);
      if (atomic_cmpxchg((volatile global uint*)&bucket->entries[slot], 0, row + 1) == 0) {
        bucket->digests[slot] = probe.digest;
        return;
      }
    }
    count_overflow(bucket, probe, 1);
  }
}

// Makes the entry of a row lead to another one, or with NO_ROW, removes it.
INLINE void change_entry(const Table table, const uint row, const uint successor) {
  Probe probe = probe_for(table, hash_of(table, key_of_row(table, row)));
  FOR_EACH_PROBED(table, probe) {
    global Bucket* bucket = bucket_at(table, probe.bucket);
    FOR_EACH_BIT(slots, slots_with(head_of(bucket), probe.digest)) {
      const uint slot = lowest_bit(slots);
      if (bucket->entries[slot] != row + 1) continue;
      bucket->entries[slot] = successor + 1;
      if (successor == NO_ROW) bucket->digests[slot] = 0;
      return;
    }
    if (successor == NO_ROW) count_overflow(bucket, probe, -1);
  }
}

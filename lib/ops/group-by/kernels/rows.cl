// Turns a full table into the result: lists the groups, sorts the list, and writes the rows.

enum { COUNT_COLUMN, SUM_COLUMN, MEAN_COLUMN, MIN_COLUMN, MAX_COLUMN, STDDEV_COLUMN };

#define MAX_SAFE_INTEGER 0x1FFFFFFFFFFFFFL
#define NO_COLUMN UINT_MAX

// What a column holds for one group.
typedef struct {
  ulong bits;
  uint is_null;
  uint overflows;
} Value;

// The bits of a double, also on a card that has none. The integer is a safe one.
INLINE ulong double_bits_of(const long integer) {
  const ulong size = abs(integer);
  if (size == 0) return 0;
  const ulong zeros = clz(size);
  return (integer & LONG_MIN) | (1086 - zeros) << 52 | (size << zeros << 1) >> 12;
}

#if HAS_DOUBLES
INLINE double double_of_sum(const Partial sum, const uint operation) {
  if (operation == FLOAT_SUM) return as_double(sum.x);
  if (operation == SUM || sum.y == (ulong)((long)sum.x >> 63)) return (double)(long)sum.x;
  return (double)(long)sum.y * 0x1p64 + (double)sum.x;
}

INLINE double stddev_of(const Partial moments) {
  const double count = (double)moments.w;
  const double distances = as_double(moments.y);
  const double squares = as_double(moments.z) - distances * (distances / count);
  return sqrt((squares < 0 ? 0 : squares) / (count - 1));
}
#endif

INLINE Value aggregate_of(const Slot_global slot, const Column column) {
  const Accumulator source = column.source;
  const Partial partial = partial_of_global(slot, source);
  const ulong count = source.count_word == 0 ? 1 : *pair_global(slot, source.count_word);
  Value value = {partial.x, column.is_nullable && count <= (column.kind == STDDEV_COLUMN), 0};
  if (column.kind == COUNT_COLUMN) {
    value.bits = double_bits_of(partial.x);
  } else if (column.kind == MIN_COLUMN || column.kind == MAX_COLUMN) {
    value.bits = bits_of_score(partial.x, source);
#if HAS_DOUBLES
  } else if (column.kind == MEAN_COLUMN) {
    value.bits = as_ulong(double_of_sum(partial, source.operation) / (double)count);
  } else if (column.kind == STDDEV_COLUMN) {
    value.bits = as_ulong(stddev_of(partial));
#endif
  } else if (source.operation != FLOAT_SUM) {
    const ulong sign = column.target.kind == UNSIGNED ? 0 : (long)partial.x >> 63;
    value.overflows = source.operation == WIDE_SUM && partial.y != sign;
    if (column.target.kind == FLOAT) {
      value.overflows |= abs((long)partial.x) > MAX_SAFE_INTEGER;
      value.bits = double_bits_of(partial.x);
    }
  }
  return value;
}

// Undoes `rank_in`.
INLINE ulong bits_of_rank(const ulong rank, const Field field, const uint descends) {
  const ulong sign = sign_of(field);
  if (field.kind == FLOAT && rank == all_bits_of(field)) return rank ^ sign;
  const ulong key = descends ? rank ^ all_bits_of(field) : rank;
  if (field.kind == FLOAT && key < sign) return sign | (sign - key);
  return field.kind == FLOAT || field.kind == SIGNED ? key ^ sign : key;
}

// For any part but text.
INLINE Value value_of_part(const Slot_global slot, const Plan plan, const Part part, const uint n) {
  const Setting setting = plan.settings[n];
  const uint first = part.word + part.is_nullable;
  ulong rank = key_word_in(slot.words, first);
  if (part.value_words == 2) rank = rank << 32 | key_word_in(slot.words, first + 1);
  const ulong key = setting.descends ? rank ^ all_bits_of_part(part) : rank;

  Value value = {0, part.is_nullable && key_word_in(slot.words, part.word) != 0, 0};
  if (value.is_null) return value;
  if (part.kind == ENUM_PART) {
    value.bits = plan.enum_orders[setting.ranks_at + setting.last_position + 1 + key];
  } else if (part.kind == INTEGER_BUCKET_PART) {
    const bool is_below = key < setting.origin;
    const ulong start = is_below ? setting.origin - setting.width : key;
    value.bits = part.field.kind == SIGNED ? start - sign_of(part.field) : start;
    value.overflows = is_below && part.field.bytes == 8;
    if (part.field.bytes < 8) value.bits = double_bits_of(value.bits);
  } else {
    value.bits = bits_of_rank(rank, setting.target, setting.descends);
  }
  return value;
}

// Columns are numbered: the parts, and then the aggregates.
INLINE void note_overflow(global Status* status, const Value value, const uint column) {
  if (value.overflows) atomic_max((volatile global uint*)&status->overflow, column + 1);
}

INLINE void check_part(const Slot_global slot, const Plan plan, const Part part, const uint n,
                       global Status* status) {
  if (part.kind == INTEGER_BUCKET_PART) note_overflow(status, value_of_part(slot, plan, part, n), n);
}

// An entry's x, y and z come first in comparing it, and w is the number of its slot.
INLINE uint4 entry_of(const Slot_global slot, const Plan plan, const Contents contents) {
  if (contents.order_by == NO_COLUMN) {
    const uint words = plan.sizes.key_words;
    return (uint4)(words > 0 ? key_word_in(slot.words, 0) : 0,
                   words > 1 ? key_word_in(slot.words, 1) : 0,
                   words > 2 ? key_word_in(slot.words, 2) : 0, 0);
  }
  const Column column = plan.columns[contents.order_by];
  const Value value = aggregate_of(slot, column);
  const ulong rank = value.is_null ? 0 : rank_in(value.bits, column.target, contents.descends);
  return (uint4)(value.is_null, (uint)(rank >> 32), (uint)rank, 0);
}

// Counts the groups, checks that their values fit, and gives the first `room` an entry.
KERNEL list_groups(PLAN_PARAMETERS, TABLE_PARAMETERS, global uint4* entries, const uint room) {
  local uint listed;
  local uint first;
  const Plan plan = plan_of(contents, lists);
  const uint number = min((uint)get_global_id(0), table.slots - 1);
  const Slot_global slot = slot_at(TABLE_ARGUMENTS, plan, number);
  const bool is_group = number == get_global_id(0) && *slot.words != 0;
  if (get_local_id(0) == 0) listed = 0;
  SYNC();
  const uint place = is_group ? atomic_inc(&listed) : 0;
  SYNC();
  if (get_local_id(0) == 0) first = atomic_add((volatile global uint*)&status->groups, listed);
  SYNC();
  if (!is_group) return;

  FOR_EACH_PART(check_part(slot, plan, part, n, status))
  for (uint n = 0; n < contents.columns; ++n) {
    if (plan.columns[n].kind != SUM_COLUMN) continue;
    note_overflow(status, aggregate_of(slot, plan.columns[n]), plan.sizes.parts + n);
  }
  if (first + place >= room) return;
  uint4 entry = entry_of(slot, plan, contents);
  entry.w = number;
  entries[first + place] = entry;
}

INLINE bool comes_before(TABLE_PARAMETERS, const Plan plan, const uint4 a, const uint4 b) {
  if (a.x != b.x) return a.x < b.x;
  if (a.y != b.y) return a.y < b.y;
  if (a.z != b.z) return a.z < b.z;
  global const uint* own = slot_at(TABLE_ARGUMENTS, plan, a.w).words;
  global const uint* other = slot_at(TABLE_ARGUMENTS, plan, b.w).words;
  for (uint word = 0; word < plan.sizes.key_words; ++word) {
    if (key_word_in(own, word) != key_word_in(other, word)) {
      return key_word_in(own, word) < key_word_in(other, word);
    }
  }
  return false;
}

// One pass of a merge sort. Each run has the first `limit` of `width` groups, in order, and `ways` runs
// become one. An entry's place is the number of entries before it in all of them: no two are equal.
KERNEL merge_runs(PLAN_PARAMETERS, TABLE_PARAMETERS, const Pass pass, global const uint4* source,
                  global uint4* target) {
  const Plan plan = plan_of(contents, lists);
  const uint groups = min((uint)status->groups, pass.room);
  const uint length = min(pass.width, pass.limit);
  const uint count = groups / pass.width * length + min(groups % pass.width, pass.limit);
  const uint index = get_global_id(0);
  if (index >= count) return;

  const uint4 entry = source[index];
  const uint own_run = index / length;
  const uint merged_run = own_run / pass.ways;
  uint place = index - own_run * length;
  for (uint run = merged_run * pass.ways; run < (merged_run + 1) * pass.ways; ++run) {
    if (run == own_run) continue;
    const uint start = min((ulong)run * length, (ulong)count);
    uint low = 0;
    for (uint high = min(length, count - start); low < high;) {
      const uint middle = low + (high - low) / 2;
      if (comes_before(TABLE_ARGUMENTS, plan, source[start + middle], entry)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    place += low;
  }
  const uint merged_length = min((ulong)pass.width * pass.ways, (ulong)pass.limit);
  if (place < merged_length) target[merged_run * merged_length + place] = entry;
}

// The row's bytes are zero before, which is what null is.
INLINE void write_value(global uchar* row, const Field target, const uint is_nullable,
                        const Value value) {
  if (value.is_null) return;
  store_bits(row, target, value.bits);
  if (is_nullable) row[target.offset + target.bytes] = 1;
}

INLINE void write_part(global uchar* row, const Slot_global slot, const Plan plan, const Part part,
                       const uint n) {
  const Field target = plan.settings[n].target;
  if (part.kind != TEXT_PART) {
    write_value(row, target, part.is_nullable, value_of_part(slot, plan, part, n));
    return;
  }
  if (part.is_nullable && key_word_in(slot.words, part.word) != 0) return;
  const uint flip = plan.settings[n].descends ? UINT_MAX : 0;
  for (uint byte = 0; byte < part.field.bytes; ++byte) {
    const uint word = key_word_in(slot.words, part.word + part.is_nullable + byte / 4) ^ flip;
    row[target.offset + byte] = word >> (24 - 8 * (byte % 4));
  }
  if (part.is_nullable) row[target.offset + target.bytes] = 1;
}

// Writes those of the rows from `first` up to `end` that there are, to the start of `rows`.
KERNEL write_rows(PLAN_PARAMETERS, TABLE_PARAMETERS, global const uint4* entries, const uint first,
                  const uint end, global uchar* rows) {
  const Plan plan = plan_of(contents, lists);
  const uint index = first + get_global_id(0);
  if (index >= min(end, (uint)status->groups)) return;
  const Slot_global slot = slot_at(TABLE_ARGUMENTS, plan, entries[index].w);
  global uchar* row = rows + get_global_id(0) * contents.row_bytes;
  FOR_EACH_PART(write_part(row, slot, plan, part, n))
  for (uint n = 0; n < contents.columns; ++n) {
    const Column column = plan.columns[n];
    write_value(row, column.target, column.is_nullable, aggregate_of(slot, column));
  }
}

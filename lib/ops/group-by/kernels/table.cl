// Fills a card's hash table, which has open addressing and linear probing. The host defines:
//   LOCAL_WORDS      the local memory for each work-group's own small table
//   REGISTERS        those of a sketch, a power of two
//   CLEARED_VECTORS  those that one work-item clears

// A table may be larger than a buffer can be.
#define TABLE_PARAMETERS                                                              \
  global uint *buffer0, global uint *buffer1, global uint *buffer2, global uint *buffer3, \
      const Table table, global Status *status
#define TABLE_ARGUMENTS buffer0, buffer1, buffer2, buffer3, table, status

// No probe is so long while a quarter of the slots are empty.
#define MAX_PROBES 4096U
// After so many, a work-item looks whether the table has been given up.
#define PROBES_PER_LOOK 16U
#define MAX_COPIES 64U
#define HEAT_CELLS 256U
#define CENSUS_ROUNDS 4U
#define ONE_BY_ONE _Pragma("unroll 1")

INLINE Slot_global slot_at(TABLE_PARAMETERS, const Plan plan, uint number) {
  global uint* buffer = buffer0;
  if (number >= table.slots_in_buffer) {
    const uint later = number / table.slots_in_buffer;
    buffer = later == 1 ? buffer1 : later == 2 ? buffer2 : buffer3;
    number -= later * table.slots_in_buffer;
  }
  const Slot_global slot = {buffer + (ulong)number * plan.sizes.slot_words, 1, 0};
  return slot;
}

INLINE uint slot_after(const uint number, const Table table) {
  return number + 1 == table.slots ? 0 : number + 1;
}

INLINE bool is_full(global Status* status) {
  return *(volatile global uint*)&status->is_full != 0;
}

INLINE void give_up(global Status* status) {
  atomic_or((volatile global uint*)&status->is_full, 1U);
}

// Finds the key's slot or takes one. It is false if the table is too full to go on with. Counting every
// new key would queue them all up at one atomic, so only those in a sample of the slots are.
INLINE bool enter(TABLE_PARAMETERS, const Plan plan, const uint* key, const uint2 hash,
                  const uint header, Slot_global* slot) {
  uint number = mul_hi(hash.x, table.slots);
  for (uint probes = 0;; ++probes, number = slot_after(number, table)) {
    // A warp probes for as long as its slowest work-item, so this loop has nothing else in it.
    uint held;
    for (;; ++probes, number = slot_after(number, table)) {
      *slot = slot_at(TABLE_ARGUMENTS, plan, number);
      held = *slot->words;
      if (held == 0 || held == header || probes % PROBES_PER_LOOK == PROBES_PER_LOOK - 1) break;
    }
    if (held == 0 && (number & table.sample_mask) == 0 &&
        atomic_cmpxchg((volatile global uint*)slot->words, 0, header) == 0 &&
        atomic_inc((volatile global uint*)&status->sampled) >= table.most_sampled) {
      give_up(status);
    }
    if (claim_global(*slot, held, key, header, plan)) return true;
    if (probes >= MAX_PROBES) give_up(status);
    if (probes >= MAX_PROBES || is_full(status)) return false;
  }
}

// A key may take several local slots, since they are all added up in the end. Work-items that add
// to one slot wait for each other, so a frequent key is spread over more of them.
INLINE bool enter_locally(const Plan plan, const uint* key, const uint2 hash, const uint header,
                          const uint copies, const uint most_probes, Slot_local* slot) {
  uint position = hash.x + ((uint)get_local_id(0) & (copies - 1)) * 0x9E3779B9U;
  const uint step = reverse_bytes(hash.y);
  uint held = 0;
  ONE_BY_ONE for (uint probes = 0; probes < most_probes; ++probes, position += step) {
    slot->number = mul_hi(position, slot->stride);
    held = *word_local(*slot, 0);
    if (held == 0 || held == header) break;
  }
  return claim_local(*slot, held, key, header, plan);
}

// The segment's first elements have put `heat` keys in the same cell as this one. Where the elements
// are sorted, those say little of the later ones, and a work-item meets one key again and again.
INLINE uint copies_for(const uint heat, const uint repeats) {
  const uint wanted = max(heat * 128 / (CENSUS_ROUNDS * GROUP), repeats >= 2 ? 32U : 1U);
  return 0x80000000U >> clz(min(wanted, MAX_COPIES));
}

#define ELEMENT_AT(index) (segment.slab + (index) * plan.sizes.element_bytes)
#define IS_MATCH(row, index) is_match(&row, ELEMENT_AT(index), segment.selection, tests)

INLINE bool is_match(const Row* row, global const uchar* element, const Selection selection,
                     global const Test* tests) {
  if (selection.shape.filter != ONE_RANGE) return matches(element, selection, tests);
  return is_in_range(bits_in(row, selection.shape.tested), selection) != selection.negated;
}

// Each work-group adds up in local memory the keys that find room there, which the first to come do.
KERNEL add_elements(SWEEP_PARAMETERS, PLAN_PARAMETERS, TABLE_PARAMETERS) {
  local ulong space[LOCAL_WORDS / 2];
  local uint heat[HEAT_CELLS];
  const Plan plan = plan_of(contents, lists);
  const Segment segment = OWN_SEGMENT;
  const uint item = get_local_id(0);
  const uint local_slots = (LOCAL_WORDS / plan.sizes.local_slot_words) & ~1U;
  Slot_local near = {(local uint*)space, local_slots, 0};
  Slot_global far;
  uint key[KEY_ROOM + 1];  // C has no empty arrays.
  const uint end = is_full(status) ? 0 : segment.end;

  for (uint word = item; word < LOCAL_WORDS; word += GROUP) {
    near.words[word] = 0;
  }
  for (uint cell = item; cell < HEAT_CELLS; cell += GROUP) {
    heat[cell] = 0;
  }
  SYNC();

  const uint census_end = min(end, segment.begin + CENSUS_ROUNDS * GROUP);
  for (uint index = segment.begin + item; index < census_end; index += GROUP) {
    const Row row = load_row(ELEMENT_AT(index), plan);
    make_key(key, &row, plan);
    if (IS_MATCH(row, index)) atomic_inc(&heat[hash_of(key, plan).x % HEAT_CELLS]);
  }
  SYNC();

  uint last_header = 0;
  uint repeats = 0;
  Row next = load_row(ELEMENT_AT(min(segment.begin + item, segment.end - 1)), plan);
  for (uint index = segment.begin + item; index < end; index += GROUP) {
    const Row row = next;
    next = load_row(ELEMENT_AT(min(index + GROUP, end - 1)), plan);
    if (!IS_MATCH(row, index)) continue;

    make_key(key, &row, plan);
    const uint2 hash = hash_of(key, plan);
    const uint header = header_of(key, hash, plan);
    repeats = header == last_header ? repeats + 1 : 0;
    last_header = header;
    const uint copies = copies_for(heat[hash.x % HEAT_CELLS], repeats);
    const uint probes = table.local_probes;
    if (local_slots > 0 && enter_locally(plan, key, hash, header, copies, probes, &near)) {
      FOR_EACH_ACCUMULATOR(add_local(near, accumulator, partial_of_row(&row, accumulator)))
    } else {
      if (!enter(TABLE_ARGUMENTS, plan, key, hash, header, &far)) break;
      add_row(far, &row, plan);
    }
  }
  SYNC();

  for (near.number = item; near.number < local_slots; near.number += GROUP) {
    const uint header = *word_local(near, 0);
    if (header == 0) continue;
    read_key_local(key, near, plan);
    if (!enter(TABLE_ARGUMENTS, plan, key, hash_of(key, plan), header, &far)) break;
    FOR_EACH_ACCUMULATOR(add_global(far, accumulator, partial_of_local(near, accumulator)))
  }
}

// Adds the slots of another card's table, or of the host's, which has a hash of its own.
KERNEL add_slots(PLAN_PARAMETERS, TABLE_PARAMETERS, global uint* slots, const uint count) {
  const Plan plan = plan_of(contents, lists);
  if (get_global_id(0) >= count) return;
  const Slot_global other = {slots + get_global_id(0) * plan.sizes.slot_words, 1, 0};
  if (*other.words == 0) return;
  uint key[KEY_ROOM + 1];
  read_key_global(key, other, plan);
  const uint2 hash = hash_of(key, plan);
  Slot_global own;
  if (!enter(TABLE_ARGUMENTS, plan, key, hash, header_of(key, hash, plan), &own)) return;
  FOR_EACH_ACCUMULATOR(add_global(own, accumulator, partial_of_global(other, accumulator)))
}

// A HyperLogLog sketch, from which the host estimates the number of keys.
KERNEL sketch_keys(SWEEP_PARAMETERS, PLAN_PARAMETERS, global uint* registers) {
  const Plan plan = plan_of(contents, lists);
  const Segment segment = OWN_SEGMENT;
  uint key[KEY_ROOM + 1];
  for (uint index = segment.begin + get_local_id(0); index < segment.end; index += GROUP) {
    const Row row = load_row(ELEMENT_AT(index), plan);
    if (!IS_MATCH(row, index)) continue;
    make_key(key, &row, plan);
    const uint2 hash = hash_of(key, plan);
    global uint* cell = registers + hash.y % REGISTERS;
    const uint rarity = clz(hash.x) + 1;
    if (*cell < rarity) atomic_max((volatile global uint*)cell, rarity);
  }
}

// Unlike the driver's own fill, it can be cut into slices.
KERNEL clear_slots(global uint4* vectors, const ulong count) {
  const ulong first = (ulong)GROUP_NUMBER * (CLEARED_VECTORS * GROUP) + get_local_id(0);
  UNROLL for (uint round = 0; round < CLEARED_VECTORS; ++round) {
    if (first + round * GROUP < count) vectors[first + round * GROUP] = (uint4)(0);
  }
}

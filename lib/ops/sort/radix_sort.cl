// One stable pass of a radix sort, in three launches: count the digits in each segment, add up the
// counts, and move the keys. No group waits for another. radix.ts is the host's side, and defines:
//   Stored          the keys' type in memory, and Key, their type in registers
//   KEY_FIELD       how they compare
//   KEYS            the keys for each work-item
//   WITH_POSITIONS  if each key takes a position along

// A group has one work-item for each value of a digit.
#define DIGITS GROUP
#define TILE (KEYS * GROUP)
#define FOR_EACH_KEY UNROLL for (uint k = 0; k < KEYS; ++k)

// A team is 32 work-items, one for each bit of a mask. It ranks 32 * KEYS keys that lie in a row.
#define TEAM 32
#define TEAMS (GROUP / TEAM)

INLINE uint digit_of(const Key key, const Pass pass) {
  const Field field = KEY_FIELD;
  return (uint)((Key)rank_of(key, field, pass.ranking) >> pass.shift) % DIGITS;
}

// `counts` has a row for each digit with a column for each segment, and then each row's total.
KERNEL count_digits(const Pass pass, global const Stored* source, global uint* counts) {
  local uint histogram[DIGITS];
  const uint item = get_local_id(0);
  const uint begin = GROUP_NUMBER * pass.segment_size;
  const uint end = min(begin + pass.segment_size, pass.length);
  source += pass.source_start;
  histogram[item] = 0;
  SYNC();
  uint tile = begin;
  for (; tile + TILE <= end; tile += TILE) {
    global const Stored* own = source + tile + item;
    Key keys[KEYS];
    FOR_EACH_KEY keys[k] = own[k * GROUP];
    FOR_EACH_KEY atomic_inc(&histogram[digit_of(keys[k], pass)]);
  }
  for (uint index = tile + item; index < end; index += GROUP) {
    atomic_inc(&histogram[digit_of(source[index], pass)]);
  }
  SYNC();
  counts[item * pass.segments + GROUP_NUMBER] = histogram[item];
}

// One group turns one digit's row into a prefix sum.
#define COUNTS_AT_ONCE 4
KERNEL add_up_counts(global uint* counts, const uint segments) {
  local Sum space[SCAN_SPACE(COUNTS_AT_ONCE)];
  global uint* row = counts + get_group_id(0) * segments;
  uint carry = 0;
  for (uint first = 0; first < segments; first += COUNTS_AT_ONCE * GROUP) {
    Sum values[COUNTS_AT_ONCE];
    UNROLL for (uint n = 0; n < COUNTS_AT_ONCE; ++n) {
      const uint column = first + n * GROUP + get_local_id(0);
      values[n] = column < segments ? row[column] : 0;
    }
    const uint total = scan_group(values, COUNTS_AT_ONCE, false, space);
    UNROLL for (uint n = 0; n < COUNTS_AT_ONCE; ++n) {
      const uint column = first + n * GROUP + get_local_id(0);
      if (column < segments) row[column] = carry + values[n];
    }
    carry += total;
  }
  if (get_local_id(0) == 0) counts[DIGITS * segments + get_group_id(0)] = carry;
}

// The number of the team's earlier keys with this digit. Every work-item calls it at once.
// Masks are set and cleared by XOR, so the clearing needs no barrier before the next call.
// Without `volatile`, PoCL 7.1 moves the loads across the barriers.
INLINE uint rank_in_team(const uint digit, volatile local uint* masks, volatile local uint* seen) {
  const uint own = 1U << (get_local_id(0) % TEAM);
  atomic_xor(&masks[digit], own);
  SYNC();
  const uint peers = masks[digit];
  const uint earlier = seen[digit];
  SYNC();
  if ((peers & (own - 1)) == 0) {
    atomic_xor(&masks[digit], peers);
    seen[digit] = earlier + popcount(peers);
  }
  return earlier + popcount(peers & (own - 1));
}

// Each tile is sorted in local memory first, so that keys with one digit leave side by side.
KERNEL move_keys(const Pass pass, global const Stored* source, global Stored* target,
                 global const uint* counts, global const uint* source_positions,
                 global uint* target_positions) {
  local Key staged[TILE];
  local uint seen[TEAMS * DIGITS];
  local uint shifts[DIGITS];
  local Sum space[SCAN_SPACE(1)];
  local uint* masks = (local uint*)staged;  // They are done with before the first key is staged.

  const uint item = get_local_id(0);
  const uint team = item / TEAM;
  const uint first_own = team * TEAM * KEYS + item % TEAM;
  const uint begin = GROUP_NUMBER * pass.segment_size;
  const uint end = min(begin + pass.segment_size, pass.length);
  source += pass.source_start;
  target += pass.target_start;

  // Where the segment's next key with this work-item's digit goes.
  Sum next = counts[DIGITS * pass.segments + item];
  scan_group(&next, 1, false, space);
  next += counts[item * pass.segments + GROUP_NUMBER];

  for (uint tile = begin; tile < end; tile += TILE) {
    const uint size = min((uint)TILE, end - tile);
    global const Stored* own = source + tile + first_own;
    Key keys[KEYS];
    FOR_EACH_KEY keys[k] = first_own + k * TEAM < size ? own[k * TEAM] : (Key)pass.padding;
    UNROLL for (uint other = 0; other < TEAMS; ++other) {
      masks[other * DIGITS + item] = 0;
      seen[other * DIGITS + item] = 0;
    }
    SYNC();

    uint places[KEYS];
    FOR_EACH_KEY {
      places[k] = rank_in_team(digit_of(keys[k], pass), masks + team * DIGITS, seen + team * DIGITS);
    }
    SYNC();

    uint count = 0;
    UNROLL for (uint other = 0; other < TEAMS; ++other) {
      count += seen[other * DIGITS + item];
    }
    Sum start = count;
    scan_group(&start, 1, false, space);
    shifts[item] = next - start;
    next += count;
    UNROLL for (uint other = 0; other < TEAMS; ++other) {
      const uint teams_count = seen[other * DIGITS + item];
      seen[other * DIGITS + item] = start;
      start += teams_count;
    }
    SYNC();

    FOR_EACH_KEY {
      places[k] += seen[team * DIGITS + digit_of(keys[k], pass)];
      staged[places[k]] = keys[k];
    }
    SYNC();

    uint targets[KEYS];
    FOR_EACH_KEY {
      const uint place = k * GROUP + item;
      const Key key = staged[place];
      targets[k] = shifts[digit_of(key, pass)] + place;
      if (place < size) target[targets[k]] = key;
    }
    SYNC();

#ifdef WITH_POSITIONS
    FOR_EACH_KEY {
      const uint index = first_own + k * TEAM;
      if (index < size) staged[places[k]] = source_positions[tile + index];
    }
    SYNC();
    FOR_EACH_KEY {
      const uint place = k * GROUP + item;
      if (place < size) target_positions[targets[k]] = staged[place];
    }
    SYNC();
#endif
  }
}

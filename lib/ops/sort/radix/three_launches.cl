// One stable pass of a radix sort, in three launches: count the digits in each segment, add up the
// counts, and move the keys. No group waits for another. It follows digits.cl.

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
    FOR_EACH_TEAM {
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
    FOR_EACH_TEAM {
      count += seen[other * DIGITS + item];
    }
    Sum start = count;
    scan_group(&start, 1, false, space);
    shifts[item] = next - start;
    next += count;
    FOR_EACH_TEAM {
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

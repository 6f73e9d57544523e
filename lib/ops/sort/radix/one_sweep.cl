// A radix sort that reads and writes each key once in a pass. One launch first counts the digits of
// all passes. A group then sorts one tile, and learns where its keys go by looking back at what the
// tiles before it have published. It follows digits.cl.

#define MOST_PASSES ((8 * sizeof(Stored) + DIGIT_BITS - 1) / DIGIT_BITS)
#define FOR_EACH_PASS UNROLL for (uint p = 0; p < MOST_PASSES; ++p)

// `totals` has a row for each pass, with a cell for each digit.
KERNEL count_all_digits(const Pass pass, global const Stored* source, global uint* totals) {
  local uint histograms[MOST_PASSES * DIGITS];
  const uint item = get_local_id(0);
  const uint begin = GROUP_NUMBER * pass.segment_size;
  const uint end = min(begin + pass.segment_size, pass.length);
  source += pass.source_start;
  FOR_EACH_PASS histograms[p * DIGITS + item] = 0;
  SYNC();

#define COUNT(key) \
  FOR_EACH_PASS atomic_inc(&histograms[p * DIGITS + digit_at(key, pass.ranking, p * DIGIT_BITS)])
  uint tile = begin;
  for (; tile + TILE <= end; tile += TILE) {
    global const Stored* own = source + tile + item;
    Key keys[KEYS];
    FOR_EACH_KEY keys[k] = own[k * GROUP];
    FOR_EACH_KEY COUNT(keys[k]);
  }
  for (uint index = tile + item; index < end; index += GROUP) {
    COUNT(source[index]);
  }
  SYNC();
  FOR_EACH_PASS atomic_add(&totals[p * DIGITS + item], histograms[p * DIGITS + item]);
}

// Which way a pass moves the keys between their two buffers.
enum { FORTH, BACK, SKIPPED };

// One group turns each row of `totals` into the digits' first places. A digit that all keys share
// needs no pass. Those are skipped in pairs, so that the host knows where the keys end.
KERNEL plan_passes(global uint* totals, const uint passes, const uint length, global uint* ways) {
  local Sum space[SCAN_SPACE(1)];
  local uint shared_digits;
  const uint item = get_local_id(0);
  if (item == 0) shared_digits = 0;
  SYNC();
  for (uint p = 0; p < passes; ++p) {
    Sum total = totals[p * DIGITS + item];
    if (total == length) atomic_or(&shared_digits, 1U << p);
    scan_group(&total, 1, false, space);
    totals[p * DIGITS + item] = total;
    SYNC();
  }
  const uint skipped = shared_digits & (shared_digits - popcount(shared_digits) % 2);
  if (item < passes) {
    const uint moves_before = item - popcount(skipped & ((1U << item) - 1));
    ways[item] = (skipped >> item) % 2 ? SKIPPED : moves_before % 2;
  }
}

// A tile's status for a digit is 0 at first, then one more than its own count, and at last INCLUSIVE
// with the count in all tiles up to and including it.
#define INCLUSIVE 0x80000000U
// The tiles that are read at once, since each trip to memory takes as long as several tiles do.
#define LOOK_BACK 4
// After so many looks in vain, some milliseconds, a work-item counts the silent tile's keys itself. So
// the answer never depends on the order in which a card runs its groups.
#define PATIENCE 4096

INLINE void publish(volatile global uint* statuses, const uint tile, const uint status) {
  statuses[tile * DIGITS + get_local_id(0)] = status;
}

// The keys with this work-item's digit in the tiles before `tile`.
INLINE uint look_back(uint tile, volatile global const uint* statuses, global const Stored* source,
                      const Pass pass) {
  const uint digit = get_local_id(0);
  uint count = 0;
  uint looks = 0;
  while (tile > 0) {
    uint seen[LOOK_BACK];
    UNROLL for (uint n = 0; n < LOOK_BACK; ++n) {
      seen[n] = n < tile ? statuses[(tile - 1 - n) * DIGITS + digit] : 0;
    }
    bool goes_on = true;
    UNROLL for (uint n = 0; n < LOOK_BACK; ++n) {
      goes_on = goes_on && seen[n] != 0;
      if (goes_on) {
        goes_on = seen[n] < INCLUSIVE;
        count += seen[n] - (goes_on ? 1 : INCLUSIVE);
        tile = goes_on ? tile - 1 : 0;
      }
    }
    looks = seen[0] == 0 ? looks + 1 : 0;
    if (looks == PATIENCE) {
      --tile;
      for (uint index = tile * TILE; index < (tile + 1) * TILE; ++index) {
        count += digit_of(source[index], pass) == digit;
      }
      looks = 0;
    }
  }
  return count;
}

#if HAS_PTX
// As `rank_in_team`, by a vote on each bit of the digit.
INLINE uint rank_by_votes(const uint digit, local uint* seen) {
  uint peers = ~0U;
  UNROLL for (uint bit = 0; bit < DIGIT_BITS; ++bit) {
    uint alike;
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, 0xffffffff;"
        "  @!p not.b32 %0, %0; }"
        : "=r"(alike)
        : "r"(digit & (1U << bit)));
    peers &= alike;
  }
  const uint lane = get_local_id(0) % TEAM;
  const uint last_peer = 31 - clz(peers);
  const uint rank = popcount(peers & ((1U << lane) - 1));
  uint earlier = 0;
  if (lane == last_peer) earlier = atomic_add(&seen[digit], rank + 1);
  asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, 0xffffffff;" : "+r"(earlier) : "r"(last_peer));
  return earlier + rank;
}
#endif

// A segment is one tile here. `statuses` has a half for each way: a pass finds its own zeroed, and
// zeroes the other.
KERNEL sweep_keys(const Pass pass, global Stored* first_keys, global Stored* second_keys,
                  global uint* first_positions, global uint* second_positions,
                  global const uint* totals, global const uint* ways, global uint* statuses) {
  local Key staged[TILE];
#ifdef WITH_POSITIONS
  local uint staged_positions[TILE];
#endif
#if !HAS_PTX
  local uint masks[TEAMS * DIGITS];
#endif
  local uint seen[TEAMS * DIGITS];
  local uint shifts[DIGITS];
  local Sum space[SCAN_SPACE(1)];

  const uint number = pass.shift / DIGIT_BITS;
  const uint way = ways[number];
  if (way == SKIPPED) return;
  first_keys += pass.source_start;
  second_keys += pass.target_start;
  global const Stored* source = way == FORTH ? first_keys : second_keys;
  global Stored* target = way == FORTH ? second_keys : first_keys;

  const uint item = get_local_id(0);
  const uint team = item / TEAM;
  const uint tile = GROUP_NUMBER;
  const uint size = min((uint)TILE, pass.length - tile * TILE);
  const uint first_own = team * TEAM * KEYS + item % TEAM;
  global const Stored* own = source + tile * TILE + first_own;
  Key keys[KEYS];
  if (size == TILE) {
    FOR_EACH_KEY keys[k] = own[k * TEAM];
  } else {
    FOR_EACH_KEY keys[k] = first_own + k * TEAM < size ? own[k * TEAM] : (Key)pass.padding;
  }
#ifdef WITH_POSITIONS
  global const uint* own_positions =
      (way == FORTH ? first_positions : second_positions) + tile * TILE + first_own;
  global uint* target_positions = way == FORTH ? second_positions : first_positions;
  uint positions[KEYS];
  FOR_EACH_KEY positions[k] = first_own + k * TEAM < size ? own_positions[k * TEAM] : 0;
#endif
  const uint digit_start = totals[number * DIGITS + item];
  statuses[((1 - way) * pass.segments + tile) * DIGITS + item] = 0;
  volatile global uint* own_statuses = statuses + way * pass.segments * DIGITS;

  // Counting comes before ranking, so that later tiles soon have something to add up.
  local uint* team_seen = seen + team * DIGITS;
  FOR_EACH_TEAM seen[other * DIGITS + item] = 0;
#if !HAS_PTX
  FOR_EACH_TEAM masks[other * DIGITS + item] = 0;
#endif
  SYNC();
  FOR_EACH_KEY atomic_inc(&team_seen[digit_of(keys[k], pass)]);
  SYNC();
  uint counts[TEAMS];
  uint count = 0;
  FOR_EACH_TEAM {
    counts[other] = seen[other * DIGITS + item];
    count += counts[other];
  }
  publish(own_statuses, tile, count + 1);

  Sum start = count;
  scan_group(&start, 1, false, space);
  uint team_start = start;
  FOR_EACH_TEAM {
    seen[other * DIGITS + item] = team_start;
    team_start += counts[other];
  }
  SYNC();

  // The tile is sorted in local memory first, so that keys with one digit leave side by side.
  FOR_EACH_KEY {
    const uint digit = digit_of(keys[k], pass);
#if HAS_PTX
    const uint place = rank_by_votes(digit, team_seen);
#else
    const uint place = rank_in_team(digit, masks + team * DIGITS, team_seen);
#endif
    staged[place] = keys[k];
#ifdef WITH_POSITIONS
    staged_positions[place] = positions[k];
#endif
  }

  const uint before = look_back(tile, own_statuses, source, pass);
  publish(own_statuses, tile, INCLUSIVE | (before + count));
  shifts[item] = digit_start + before - start;
  SYNC();

  FOR_EACH_KEY {
    const uint place = k * GROUP + item;
    const Key key = staged[place];
    const uint index = shifts[digit_of(key, pass)] + place;
    if (place < size) {
      target[index] = key;
#ifdef WITH_POSITIONS
      target_positions[index] = staged_positions[place];
#endif
    }
  }
}

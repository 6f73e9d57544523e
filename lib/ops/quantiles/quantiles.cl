// A radix selection of several ranks at once. on-cards.ts defines the structs, TARGETS, COUNTERS and
// MOST_COPIES.
//
// A target is a rank, and the high bits that its key is known to have. The keys with those bits are
// its bracket, which targets may share. A round counts the next digit of the keys in each bracket,
// and then narrows each target to one digit. Once few keys are left, a round also copies them, and
// later rounds read the copies.

enum { READS_ARRAY, COPIES_KEYS, READS_COPIES, IS_DONE };

#define EACH_OWN(n, count) for (uint n = get_local_id(0); n < (count); n += GROUP)

typedef struct {
  uint counts[COUNTERS];
  Bits prefixes[TARGETS];  // Ascending. The last is repeated to the end.
} Tally;

INLINE uint counters_of(const Search search) {
  return search.brackets << search.digit_bits;
}

INLINE void clear_tally(local Tally* tally, const Search search, global const ulong* prefixes) {
  EACH_OWN(n, counters_of(search)) tally->counts[n] = 0;
  EACH_OWN(n, search.brackets == 0 ? 0 : TARGETS) {
    tally->prefixes[n] = prefixes[min(n, search.brackets - 1)];
  }
  SYNC();
}

// Returns whether the key is in a bracket.
INLINE bool tally_key(local Tally* tally, const Search search, const Bits key) {
  const Bits prefix = key & (Bits)search.known_bits;
  uint bracket = 0;
  for (uint step = search.first_step; step > 0; step /= 2) {
    if (tally->prefixes[bracket + step - 1] < prefix) bracket += step;
  }
  if (tally->prefixes[bracket] != prefix) return false;
  const uint digit = (uint)(key >> search.shift) & ((1U << search.digit_bits) - 1);
  atomic_inc(&tally->counts[(bracket << search.digit_bits) + digit]);
  return true;
}

INLINE void add_tally(local const Tally* tally, const Search search, global ulong* histogram) {
  SYNC();
  EACH_OWN(n, counters_of(search)) {
    if (tally->counts[n] != 0) add_to_ulong(&histogram[n], tally->counts[n]);
  }
}

KERNEL tally_digits(SWEEP_PARAMETERS, const uint segments, global Search* state,
                    global const ulong* prefixes, global ulong* copies, global ulong* histogram) {
  local Tally tally;
  Search search = *state;
  Segment segment = OWN_SEGMENT;
  const Field field = segment.selection.shape.value;
  const uint copy_count = search.mode == READS_COPIES ? search.copies : 0;
  const uint first_copy = segment.number * GROUP;
  if (search.mode > COPIES_KEYS) segment.end = 0;
  if (search.mode > COPIES_KEYS && first_copy >= copy_count) search.brackets = 0;
  clear_tally(&tally, search, prefixes);
  for (uint n = first_copy + get_local_id(0); n < copy_count; n += segments * GROUP) {
    tally_key(&tally, search, copies[n]);
  }
  FOR_EACH_TILE(segment) {
    LOAD_TILE(chunks, segment);
    FOR_EACH_ROUND FOR_EACH_LANE {
      const Bits value = chunks[round].values[lane];
      if (!IS_HIT(chunks[round], lane) || is_nan(value, field)) continue;
      const Bits key = key_of(value, field);
      if (tally_key(&tally, search, key) && search.mode == COPIES_KEYS) {
        copies[atomic_inc(&state->copies)] = key;
      }
    }
  }
  add_tally(&tally, search, histogram);
}

// Adds up the cards' histograms into `before`: for each counter and one more, the keys before it.
// It clears the first histogram, which is this card's own.
INLINE void add_up(global ulong* histograms, const uint cards, global ulong* before,
                   local ulong* sums) {
  const uint first = get_local_id(0) * (COUNTERS / GROUP);
  ulong counts[COUNTERS / GROUP] = {0};
  ulong sum = 0;
  for (uint card = 0; card < cards; ++card) {
    UNROLL for (uint n = 0; n < COUNTERS / GROUP; ++n) {
      const ulong count = histograms[card * COUNTERS + first + n];
      counts[n] += count;
      sum += count;
    }
  }
  sums[get_local_id(0)] = sum;
  SYNC();
  sum = 0;
  for (uint item = 0; item < get_local_id(0); ++item) {
    sum += sums[item];
  }
  UNROLL for (uint n = 0; n < COUNTERS / GROUP; ++n) {
    before[first + n] = sum;
    histograms[first + n] = 0;
    sum += counts[n];
  }
  if (get_local_id(0) == GROUP - 1) before[COUNTERS] = sum;
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

// Gives the target one more digit, and returns how many keys have all its digits.
INLINE ulong narrow_target(Target* target, const Search search, global const ulong* before) {
  if (search.known_bits == 0) {
    const ulong last = before[COUNTERS] - 1;
    const ulong below = mul_hi(target->mantissa, last) >> target->exponent;
    target->rank = min(below + target->is_upper, last);
  }
  global const ulong* own = before + (target->bracket << search.digit_bits);
  const ulong place = own[0] + target->rank;
  uint digit = 0;
  for (uint step = 1U << search.digit_bits >> 1; step > 0; step /= 2) {
    if (own[digit + step] <= place) digit += step;
  }
  target->rank = place - own[digit];
  target->prefix |= (ulong)digit << search.shift;
  return own[digit + 1] - own[digit];
}

// `sizes` has each bracket's keys once, and zeros besides.
INLINE Search next_round(Search search, local const ulong* sizes) {
  ulong keys = 0;
  search.brackets = 0;
  for (uint n = 0; n < search.targets; ++n) {
    keys += sizes[n];
    search.brackets += sizes[n] != 0;
  }
  if (search.shift == 0 || keys == 0) {
    search.mode = IS_DONE;
    return search;
  }
  search.mode = search.mode != READS_ARRAY ? READS_COPIES : keys <= MOST_COPIES ? COPIES_KEYS : READS_ARRAY;
  search.known_bits = ULONG_MAX << search.shift;
  search.digit_bits = min(31 - clz(search.counters / search.brackets), search.shift);
  search.shift -= search.digit_bits;
  search.first_step = (1U << (32 - clz(search.brackets - 1))) / 2;
  return search;
}

// One group does it all, with a work-item for each target. Every card comes to the same brackets.
KERNEL narrow_brackets(global Search* state, global Target* targets, global ulong* prefixes,
                       global ulong* histograms, const uint cards, global ulong* before) {
  local ulong sums[GROUP];
  local ulong own_prefixes[TARGETS];
  local ulong sizes[TARGETS];
  Search search = *state;
  const uint own = get_local_id(0);
  const bool has_target = search.mode != IS_DONE && own < search.targets;
  add_up(histograms, cards, before, sums);

  Target target = targets[min(own, search.targets - 1)];
  ulong size = 0;
  if (has_target) {
    size = narrow_target(&target, search, before);
    own_prefixes[own] = target.prefix;
  }
  SYNC();
  for (uint n = 0; has_target && n < own; ++n) {
    if (own_prefixes[n] == target.prefix) size = 0;
  }
  if (has_target) sizes[own] = size;
  SYNC();
  if (!has_target) return;

  target.bracket = 0;
  for (uint n = 0; n < search.targets; ++n) {
    target.bracket += sizes[n] != 0 && own_prefixes[n] < target.prefix;
  }
  targets[own] = target;
  if (size != 0) prefixes[target.bracket] = target.prefix;
  if (own != 0) return;
  if (search.known_bits == 0) search.count = before[COUNTERS];
  *state = next_round(search, sizes);
}

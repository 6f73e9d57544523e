// Finds a bar that the k best matches clear, and few others do, and then notes all that clear it.
// Matches are ordered by their rank, and then by their index. It comes after best.cl.

#define DIGITS 256

INLINE bool comes_before(const Place a, const Place b) {
  return a.rank < b.rank || (a.rank == b.rank && a.index < b.index);
}

INLINE Place place_at(const ulong rank, const ulong index) {
  const Place place = {rank, index};
  return place;
}

// The best of every `bins`-th segment, from segment `bin` on.
INLINE Place best_of_bin(global const Ranked* bests, const uint segments, const uint bins,
                         const uint bin) {
  Place best = place_at(ULONG_MAX, ULONG_MAX);
  for (uint segment = bin; segment < segments; segment += bins) {
    const Place other = place_at(bests[segment].rank, bests[segment].index);
    if (comes_before(other, best)) best = other;
  }
  return best;
}

// The quick way. Each work-item has a bin of segments, and the k-th of the bins' bests is a bar that
// at least k matches clear.
KERNEL find_bar(global const Ranked* bests, const uint segments, const uint k,
                const ulong worst_rank, global Search* search) {
  local ulong2 others[GROUP];
  const uint bins = get_global_size(0);
  const Place own = best_of_bin(bests, segments, bins, get_global_id(0));
  uint better = 0;
  for (uint first = 0; first < bins; first += GROUP) {
    const Place other = best_of_bin(bests, segments, bins, first + get_local_id(0));
    others[get_local_id(0)] = (ulong2)(other.rank, other.index);
    SYNC();
    for (uint n = 0; n < GROUP; ++n) {
      better += comes_before(place_at(others[n].x, others[n].y), own);
    }
    SYNC();
  }
  if (better == k - 1 && own.rank <= worst_rank) search->bar = own;
}

// A segment whose best doesn't clear the bar needs no reading.
INLINE Segment skip_if_beaten(Segment segment, global const Ranked* bests, const Place bar) {
  const Place best = place_at(bests[segment.number].rank, bests[segment.number].index);
  if (best.index == ULONG_MAX || comes_before(bar, best)) segment.end = 0;
  return segment;
}

KERNEL note_contenders(SWEEP_PARAMETERS, const Ranking ranking, global const Ranked* bests,
                       global Search* search, global Ranked* notes, const uint room) {
  const Place bar = search->bar;
  const Segment segment = skip_if_beaten(OWN_SEGMENT, bests, bar);
  FOR_EACH_TILE(segment) {
    LOAD_TILE(chunks, segment);
    FOR_EACH_ROUND FOR_EACH_LANE {
      const Bits value = chunks[round].values[lane];
      const Bits rank = rank_of(value, segment.selection.shape.value, ranking);
      if (rank > (Bits)bar.rank || !IS_HIT(chunks[round], lane)) continue;
      const ulong index = segment.slab_start + chunks[round].first + lane;
      if (rank == (Bits)bar.rank && index > bar.index) continue;
      const uint number = begin_note((global uint*)&search->notes, room);
      if (number >= room) return;
      const Ranked note = {rank, index, value};
      notes[number] = note;
    }
  }
}

// The sure way is a radix selection. The k-th match lies between the floor and the bar. Each round
// counts one digit of the matches there, and narrows the two to the digit that the k-th has. The
// rounds go through the rank's digits and then the index's, until few enough matches clear the bar.

KERNEL count_digits(SWEEP_PARAMETERS, const Ranking ranking, global const Ranked* bests,
                    global const Search* search, const Digit digit, global ulong* histogram) {
  local uint counts[DIGITS];
  const Place floor = search->floor;
  const Place bar = search->bar;
  Segment segment = skip_if_beaten(OWN_SEGMENT, bests, bar);
  if (search->is_settled) segment.end = 0;
  for (uint n = get_local_id(0); n < DIGITS; n += GROUP) {
    counts[n] = 0;
  }
  SYNC();
  FOR_EACH_TILE(segment) {
    LOAD_TILE(chunks, segment);
    FOR_EACH_ROUND FOR_EACH_LANE {
      const Bits rank = rank_of(chunks[round].values[lane], segment.selection.shape.value, ranking);
      if (rank > (Bits)bar.rank || !IS_HIT(chunks[round], lane)) continue;
      const Place own = place_at(rank, segment.slab_start + chunks[round].first + lane);
      if (comes_before(own, floor) || comes_before(bar, own)) continue;
      atomic_inc(&counts[((digit.of_index ? own.index : own.rank) >> digit.shift) % DIGITS]);
    }
  }
  SYNC();
  for (uint n = get_local_id(0); n < DIGITS; n += GROUP) {
    if (counts[n] != 0) add_to_ulong(&histogram[n], counts[n]);
  }
}

// One work-item does it all.
KERNEL narrow_search(global const ulong* histogram, const Digit digit, const uint k, const uint room,
                     global Search* search) {
  if (get_global_id(0) != 0) return;
  if (search->is_settled) return;
  ulong below = search->below_floor;
  ulong value = 0;
  for (; value < DIGITS && below + histogram[value] < k; ++value) {
    below += histogram[value];
  }
  if (value == DIGITS) {
    search->is_settled = 1;  // There are fewer than k matches.
    return;
  }

  Place floor = search->floor;
  const ulong lower_bits = (1UL << digit.shift) - 1;
  if (digit.of_index) {
    floor.index |= value << digit.shift;
  } else {
    floor.rank |= value << digit.shift;
  }
  const Place top = digit.of_index ? place_at(floor.rank, floor.index | lower_bits)
                                   : place_at(floor.rank | lower_bits, ULONG_MAX);
  if (comes_before(top, search->bar)) search->bar = top;
  search->floor = floor;
  search->below_floor = below;
  search->is_settled = below + histogram[value] <= room;
}

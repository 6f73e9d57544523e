// Cuts each query's notes down to its best. It comes after notes.cl. One group works on one query.

#define NO_POSITION UINT_MAX

// Shuffles positions, so that the least of some is a random one of them. `unshuffled` undoes it.
INLINE uint shuffled(const uint position) {
  return position * 0x9E3779B1U;
}

INLINE uint unshuffled(const uint bits) {
  return bits * 0x0E8B2F51U;
}

enum { BELOW, LOWER_PIVOT, HIGHER_PIVOT, TALLIES };

// Quickselect without moving a note. The k-th lies strictly between `floor` and `ceiling`. Each round
// counts the notes before a pivot, and draws the next pivot for either side. No two notes are equal.
INLINE Note find_kth(global const Note* notes, const uint count, const uint k, local uint* tallies) {
  Note floor = 0;
  Note ceiling = ULONG_MAX;
  uint position = count >= k ? 0 : NO_POSITION;
  Note pivot = ceiling;
  while (position != NO_POSITION) {
    pivot = notes[position];
    if (get_local_id(0) < TALLIES) tallies[get_local_id(0)] = get_local_id(0) == BELOW ? 0 : UINT_MAX;
    SYNC();
    uint below = 0;
    uint lower = UINT_MAX;
    uint higher = UINT_MAX;
#pragma unroll 4
    for (uint n = get_local_id(0); n < count; n += GROUP) {
      const Note note = notes[n];
      if (comes_before(note, pivot)) {
        ++below;
        if (comes_before(floor, note)) lower = min(lower, shuffled(n));
      } else if (comes_before(pivot, note) && comes_before(note, ceiling)) {
        higher = min(higher, shuffled(n));
      }
    }
    if (below != 0) atomic_add(&tallies[BELOW], below);
    if (lower != UINT_MAX) atomic_min(&tallies[LOWER_PIVOT], lower);
    if (higher != UINT_MAX) atomic_min(&tallies[HIGHER_PIVOT], higher);
    SYNC();
    const bool is_too_high = tallies[BELOW] >= k;
    const uint next = tallies[is_too_high ? LOWER_PIVOT : HIGHER_PIVOT];
    position = tallies[BELOW] == k - 1 || next == UINT_MAX ? NO_POSITION : unshuffled(next);
    if (is_too_high) ceiling = pivot;
    if (!is_too_high) floor = pivot;
    SYNC();
  }
  return pivot;
}

// Keeps the k best notes, in any order, and makes the worst of them the bar. If a list has run out of
// room, it sets totals[1].
KERNEL keep_best(global Shortlist* lists, global Note* all_notes, const uint room, const uint k,
                 global ulong* totals) {
  local uint tallies[TALLIES];
  local uint kept;
  global Shortlist* list = &lists[get_group_id(0)];
  global Note* notes = all_notes + get_group_id(0) * room;
  const bool is_spoilt = list->notes > room || list->candidates > room;
  const bool is_unchanged = list->notes <= k && (list->notes < k || list->bar_index != ULONG_MAX);
  const uint count = is_spoilt || is_unchanged ? 0 : list->notes;
  if (get_local_id(0) == 0) kept = 0;
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

  const Note bar = find_kth(notes, count, k, tallies);
  for (uint first = 0; first < count; first += GROUP) {
    const uint n = first + get_local_id(0);
    const Note note = notes[min(n, count - 1)];
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (n < count && !comes_before(bar, note)) notes[atomic_inc(&kept)] = note;
  }
  if (get_local_id(0) != 0) return;
  list->candidates = 0;
  if (is_spoilt) {
    // The rest of the search is wasted, and is quickest if nothing clears the bar.
    const Shortlist closed = {0, 0, 0, 0};
    *list = closed;
    totals[1] = 1;
  } else if (count > 0) {
    const Shortlist cut = {bar.x, bar.y, k, 0};
    *list = cut;
  }
}

// Appends each note to `results`, with its query's number above its rank, so that one sort orders all.
// totals[0] counts them.
KERNEL collect_notes(global const Shortlist* lists, global const Note* notes, const uint room,
                     const uint first_query, global ulong* totals, global ulong* results) {
  local uint first;
  const uint query = get_group_id(0);
  const uint count = lists[query].notes;
  if (get_local_id(0) == 0) first = atomic_add((global uint*)totals, count);
  SYNC();
  for (uint n = get_local_id(0); n < count; n += GROUP) {
    const Note note = notes[query * room + n];
    vstore3((ulong3)(upsample(first_query + query, (uint)note.x), note.y, 0UL), first + n, results);
  }
}

// Counts each segment's matches, and notes their local indices while there is room, so that finding
// a few takes no second pass. It counts none if earlier launches have found `enough`.
// `words` has a Found and then the notes, so that one download brings both. It is not passed as a
// Found, since Rusticl 22.3 loses the stores through a pointer that was cast from one.
KERNEL count_and_note(SWEEP_PARAMETERS, global uint* counts, global ulong* words, const uint room,
                      const ulong enough) {
  local ulong2 cells[GROUP];
  Segment segment = OWN_SEGMENT;
  global Found* found = (global Found*)words;
  global ulong* notes = words + sizeof(Found) / sizeof(ulong);
  if (found->total >= enough) segment.end = 0;
  uint count = 0;
  bool has_room = true;
  FOR_EACH_TILE(segment) {
    LOAD_TILE(chunks, segment);
    // One loop for all the rounds' matches keeps the code short, and the loads together.
    ulong hits = 0;
    FOR_EACH_ROUND hits |= (ulong)chunks[round].hits << (round * LANES);
    if (hits == 0) continue;
    count += popcount(hits);
    for (; has_room && hits != 0; hits &= hits - 1) {
      const uint bit = 63 - clz(hits & -hits);
      const uint index = chunks[0].first + bit / LANES * GROUP * LANES + bit % LANES;
      const uint number = begin_note((global uint*)&found->notes, room);
      has_room = number < room;
      if (has_room) notes[number] = segment.slab_start + index;
    }
  }
  reduce_group((ulong2)((ulong)count, 0UL), ADD_INTEGERS, cells);
  if (get_local_id(0) == 0) counts[segment.number] = cells[0].x;
}

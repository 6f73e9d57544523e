// Sorting whole elements: their ranks and positions are sorted as pairs, and the elements follow.
// A run is consecutive elements from the local index `run_start` on, and a position counts from there.

// Begins a sort with the low 32 bits of each element's rank.
KERNEL take_low_ranks(WINDOW_PARAMETERS, const ulong run_start, const Field field,
                      const Ranking ranking, global uint* keys, global uint* positions) {
  const ulong index = window.begin + get_global_id(0);
  if (index >= window.end) return;
  const uint position = index - run_start;
  keys[position] = rank_of(load_bits(ELEMENT(index), field), field, ranking);
  positions[position] = position;
}

// Continues a sort by 64 bits, in the order that the low ones gave.
KERNEL take_high_ranks(WINDOW_PARAMETERS, const ulong run_start, const Field field,
                       const Ranking ranking, global uint* keys, global const uint* positions,
                       const uint length) {
  const uint place = get_global_id(0);
  if (place >= length) return;
  const ulong index = run_start + positions[place];
  if (!is_in_window(window, index)) return;
  keys[place] = rank_of(load_bits(ELEMENT(index), field), field, ranking) >> 32;
}

// Ends a sort: copies the elements to their places in `target`. A work-item moves one word.
KERNEL arrange_elements(WINDOW_PARAMETERS, const ulong run_start, global const uint* positions,
                        const uint length, global uchar* target, const ulong first_word) {
  const uint word_bytes = word_bytes_of(window.element_bytes);
  const ulong at = (first_word + get_global_id(0)) * word_bytes;
  const ulong place = at / window.element_bytes;
  if (place >= length) return;
  const ulong index = run_start + positions[place];
  if (!is_in_window(window, index)) return;
  const uint within = at - place * window.element_bytes;
  copy_word(target + at, ELEMENT(index) + within, word_bytes);
}

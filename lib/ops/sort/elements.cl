// Sorting whole elements: their ranks and positions are sorted as pairs, and the elements follow.
// The window has them all, and a position counts from its first.

// Begins a sort with the low 32 bits of each element's rank.
KERNEL take_first_ranks(WINDOW_PARAMETERS, ORDER_PARAMETERS, global uint* keys,
                        global uint* positions) {
  const uint position = get_global_id(0);
  if (position >= window.end - window.begin) return;
  keys[position] = RANK_AT(ELEMENT(window.begin + position));
  positions[position] = position;
}

// Continues it with other bits, in the order that it has come to.
KERNEL take_next_ranks(WINDOW_PARAMETERS, ORDER_PARAMETERS, global uint* keys,
                       global const uint* positions, const uint shift) {
  const uint place = get_global_id(0);
  if (place >= window.end - window.begin) return;
  keys[place] = RANK_AT(ELEMENT(window.begin + positions[place])) >> shift;
}

// Ends it: fills `words` words of `target` with the elements for the places from `first_place` on.
// A work-item moves WORDS_PER_ITEM words, and has all their loads under way at once.
#define ARRANGE(Word)                                                                    \
  {                                                                                      \
    const uint each = window.element_bytes / sizeof(Word);                               \
    Word loaded[WORDS_PER_ITEM];                                                         \
    UNROLL for (uint n = 0; n < WORDS_PER_ITEM; ++n) {                                   \
      const uint word = min(first_word + n * GROUP, words - 1);                          \
      const ulong index = window.begin + positions[first_place + word / each];           \
      loaded[n] = ((global const Word*)ELEMENT(index))[word % each];                     \
    }                                                                                    \
    UNROLL for (uint n = 0; n < WORDS_PER_ITEM; ++n) {                                   \
      const uint word = first_word + n * GROUP;                                          \
      if (word < words) ((global Word*)target)[(ulong)target_start * each + word] = loaded[n]; \
    }                                                                                    \
  }
KERNEL arrange_elements(WINDOW_PARAMETERS, global const uint* positions, const uint first_place,
                        global uchar* target, const uint target_start, const uint words) {
  const uint first_word = GROUP_NUMBER * GROUP * WORDS_PER_ITEM + get_local_id(0);
  const uint word_bytes = word_bytes_of(window.element_bytes);
  if (word_bytes == 16) ARRANGE(uint4)
  if (word_bytes == 8) ARRANGE(ulong)
  if (word_bytes == 4) ARRANGE(uint)
  if (word_bytes == 2) ARRANGE(ushort)
  if (word_bytes == 1) ARRANGE(uchar)
}

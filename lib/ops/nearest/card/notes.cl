// What a search has found so far: a list of notes for each query. shortlists.ts defines Shortlist.

// A score's rank, of which the lowest is the best, and the element's local index.
typedef ulong2 Note;

INLINE bool comes_before(const Note a, const Note b) {
  return a.x < b.x || (a.x == b.x && a.y < b.y);
}

INLINE Note bar_of(global const Shortlist* list) {
  return (Note)(list->bar_rank, list->bar_index);
}

// Where `larger_wins`, ranks fall as scores rise. Both zeros get one rank.
INLINE uint rank_of_score(const float score, const bool larger_wins) {
  const uint size = as_uint(score) & 0x7FFFFFFFU;
  return (as_int(score) < 0) == larger_wins ? 0x80000000U + size : 0x80000000U - size;
}

INLINE float score_of_rank(const uint rank, const bool larger_wins) {
  const float size = as_float(abs_diff(rank, 0x80000000U));
  return (rank > 0x80000000U) == larger_wins ? -size : size;
}

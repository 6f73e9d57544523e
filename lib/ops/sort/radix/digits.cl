// What both forms of the radix sort share. sorter.ts is the host's side, and defines:
//   Stored          the keys' type in memory, and Key, their type in registers
//   KEY_FIELD       how they compare
//   KEYS            the keys for each work-item
//   WITH_POSITIONS  if each key takes a position along

// A group has one work-item for each value of a digit.
#define DIGITS GROUP
#define DIGIT_BITS (GROUP == 256 ? 8 : GROUP == 128 ? 7 : 6)
#define TILE (KEYS * GROUP)
#define FOR_EACH_KEY UNROLL for (uint k = 0; k < KEYS; ++k)

// A team is 32 work-items, one for each bit of a mask. It ranks 32 * KEYS keys that lie in a row.
#define TEAM 32
#define TEAMS (GROUP / TEAM)
#define FOR_EACH_TEAM UNROLL for (uint other = 0; other < TEAMS; ++other)

INLINE uint digit_at(const Key key, const Ranking ranking, const uint shift) {
  const Field field = KEY_FIELD;
  return (uint)((Key)rank_of(key, field, ranking) >> shift) % DIGITS;
}

INLINE uint digit_of(const Key key, const Pass pass) {
  return digit_at(key, pass.ranking, pass.shift);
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

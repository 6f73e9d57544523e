// Gives each segment of a sweep the sum of all before it, within one launch. It comes after group_scan.cl.
//
// A group publishes its segment's sum, looks back at what the groups before it have published until it
// knows its carry, and then publishes the sum of all so far. Cards begin their groups in order.
#if LOOKS_BACK

#define LOOK_BACK_PARAMETERS \
  volatile global ulong *statuses, const uint segments, const uint prefetch_bytes

// What a status holds. The host zeroes them all.
enum { NOTHING_YET, OWN_SUM, SUM_SO_FAR };

// Each word of a status has 32 bits of the sum, and above them what it holds. So no fence is needed.
#define STATUS_WORDS (sizeof(Sum) / 4)
// Most look-backs end among so many segments.
#define LOOKED_AT 32
// Seconds, on a GPU or on a CPU.
#define MAX_POLLS (HAS_PTX ? 1U << 23 : 1U << 31)

// Two words come before the statuses. The first is set if a wait was given up, and the carries are
// wrong. The second gets the sum of all segments.
INLINE volatile global ulong* status_of(volatile global ulong* statuses, const uint segment) {
  return statuses + 2 + segment * STATUS_WORDS;
}

INLINE void publish(volatile global ulong* status, const ulong holds, const Sum sum) {
  status[0] = holds << 32 | (uint)sum;
  if (STATUS_WORDS == 2) status[1] = holds << 32 | (ulong)sum >> 32;
}

// Returns what the status holds.
INLINE uint await_status(volatile global ulong* statuses, const uint segment, Sum* sum) {
  volatile global ulong* status = status_of(statuses, segment);
  for (uint poll = 0; poll < MAX_POLLS; ++poll) {
    const ulong low = status[0];
    const ulong high = STATUS_WORDS == 2 ? status[1] : low;
    *sum = high << 32 | (uint)low;
    if (low >> 32 != NOTHING_YET && low >> 32 == high >> 32) return low >> 32;
    if (poll % 1024 == 1023 && statuses[0] != 0) break;
  }
  statuses[0] = 1;
  return SUM_SO_FAR;
}

// The sum of all segments before this one. Each work-item looks at one, the nearest first.
INLINE Sum look_back(volatile global ulong* statuses, const uint segment, local uint* nearest_whole,
                     local Sum* space) {
  const uint item = get_local_id(0);
  if (item == 0) *nearest_whole = GROUP;
  SYNC();
  Sum carry = 0;
  uint unseen = segment;
  uint nearest;
  do {
    Sum sum = 0;
    const bool looks = item < LOOKED_AT;
    const uint holds = looks && item < unseen ? await_status(statuses, unseen - 1 - item, &sum) : SUM_SO_FAR;
    if (looks && holds == SUM_SO_FAR) atomic_min(nearest_whole, item);
    SYNC();
    nearest = *nearest_whole;
    if (item > nearest) sum = 0;
    carry += scan_group(&sum, 1, false, space);
    unseen -= LOOKED_AT;
  } while (nearest == GROUP);
  return carry;
}

// Every work-item calls it at once, with the same `sum`.
INLINE Sum carry_of(volatile global ulong* statuses, const uint segments, const uint segment,
                    const Sum sum, local uint* nearest_whole, local Sum* space) {
  if (get_local_id(0) == 0) publish(status_of(statuses, segment), OWN_SUM, sum);
  const Sum carry = look_back(statuses, segment, nearest_whole, space);
  if (get_local_id(0) == 0) {
    publish(status_of(statuses, segment), SUM_SO_FAR, carry + sum);
    if (segment == segments - 1) statuses[1] = carry + sum;
  }
  return carry;
}

// For a kernel with the local variables `nearest_whole` and `space`.
#define CARRY_OF(segment, sum) \
  carry_of(statuses, segments, (segment).number, sum, &nearest_whole, space)

// A group waits for the slowest load of those before it, and meanwhile loads nothing. So each brings
// the scalars of a later segment into the cache, which keeps the memory busy and the waits short.
INLINE void prefetch_ahead(const Segment segment, const Window window, const uint distance) {
#if HAS_PTX && defined(Lane)
  const uint slab_bytes = min(window.end - segment.slab_start, (ulong)window.slab_length) * sizeof(Lane);
  const uint end = min(segment.end * (uint)sizeof(Lane) + distance, slab_bytes);
  const uint line = 128;
  for (uint at = segment.begin * sizeof(Lane) + distance + get_local_id(0) * line; at < end; at += GROUP * line) {
    asm volatile("prefetch.global.L2 [%0];" : : "l"(segment.slab + at));
  }
#endif
}

#endif

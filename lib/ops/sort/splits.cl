// Finds where sorted runs must be cut, so that the pieces before the cuts are together exactly the
// first so many elements in sorted order. That number is an edge, and there are several.
//
// An edge's threshold is the rank of the element that will stand there: the highest rank with no more
// elements below it than the edge says. It is found a byte at a time, from the top.

#define CANDIDATES 256
#define RUN_PARAMETERS \
  global const uchar* run, const uint length, const uint element_bytes, ORDER_PARAMETERS
#define COUNT_BELOW(rank, with_equal) \
  count_below(run, length, element_bytes, order, text_ranks, rank, with_equal)

INLINE uint count_below(RUN_PARAMETERS, const ulong rank, const bool with_equal) {
  uint low = 0;
  uint high = length;
  while (low < high) {
    const uint middle = (low + high) / 2;
    const ulong found = RANK_AT(run + middle * element_bytes);
    if (found < rank || (with_equal && found == rank)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// Adds a run's elements below each candidate for each threshold to `counts`.
KERNEL count_below_candidates(RUN_PARAMETERS, global const ulong* thresholds, const uint edge_count,
                              const uint shift, global ulong* counts) {
  const uint n = get_global_id(0);
  if (n >= edge_count * CANDIDATES) return;
  counts[n] += COUNT_BELOW(thresholds[n / CANDIDATES] | (ulong)(n % CANDIDATES) << shift, false);
}

// `counts` has those of all cards, one after another.
KERNEL choose_candidates(global const ulong* counts, const uint cards, global const ulong* edges,
                         const uint edge_count, const uint shift, global ulong* thresholds) {
  const uint edge = get_global_id(0);
  if (edge >= edge_count) return;
  uint chosen = 0;
  for (uint step = CANDIDATES / 2; step > 0; step /= 2) {
    ulong below = 0;
    for (uint card = 0; card < cards; ++card) {
      below += counts[(card * edge_count + edge) * CANDIDATES + chosen + step];
    }
    if (below <= edges[edge]) chosen += step;
  }
  thresholds[edge] |= (ulong)chosen << shift;
}

// A row of `ties` says, for each edge, where a run's elements with the threshold's rank begin and end.
KERNEL find_ties(RUN_PARAMETERS, global const ulong* thresholds, const uint edge_count,
                 const uint row, global uint2* ties) {
  const uint edge = get_global_id(0);
  if (edge >= edge_count) return;
  const ulong rank = thresholds[edge];
  ties[row * edge_count + edge] = (uint2)(COUNT_BELOW(rank, false), COUNT_BELOW(rank, true));
}

// Cuts a run among its ties. Earlier runs' ties go first, which keeps the sort stable.
INLINE uint cut_among(const uint2 ties, ulong* wanted) {
  const uint taken = min(*wanted, (ulong)(ties.y - ties.x));
  *wanted -= taken;
  return ties.x + taken;
}

// A part lies between two edges. Its row of `extents` has its piece of each run, one after another.
KERNEL cut_runs(global const uint2* ties, global const ulong* edges, const uint runs,
                global Extent* extents) {
  const uint part = get_global_id(0);
  if (part >= runs) return;
  ulong ties_before_start = edges[part];
  ulong ties_before_end = edges[part + 1];
  for (uint run = 0; run < runs; ++run) {
    ties_before_start -= ties[run * (runs + 1) + part].x;
    ties_before_end -= ties[run * (runs + 1) + part + 1].x;
  }
  uint filled = 0;
  for (uint run = 0; run < runs; ++run) {
    const uint start = cut_among(ties[run * (runs + 1) + part], &ties_before_start);
    const uint end = cut_among(ties[run * (runs + 1) + part + 1], &ties_before_end);
    global Extent* extent = &extents[part * runs + run];
    extent->source_start = start;
    extent->target_start = filled;
    extent->count = end - start;
    filled += end - start;
  }
}

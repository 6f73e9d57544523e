// A prefix sum within one group. The host defines Sum, as uint or ulong.
//
// `scan_group` replaces each of a work-item's `count` values with the sum of all before it, and returns
// the total. The order is every work-item's first value, then every second one, and so on. It takes
// SCAN_SPACE(count) cells of local memory. Before a call with another count, the group must SYNC.

#if HAS_PTX

// Each warp scans its own values by shuffles, and then all the warps' totals.
#define WARPS (GROUP / 32)
#define SCAN_SPACE(count) ((count) * WARPS)

INLINE Sum sum_of_lane(const Sum own, const uint lane) {
  uint low;
  uint high = 0;
  asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, -1;" : "=r"(low) : "r"((uint)own), "r"(lane));
  if (sizeof(Sum) == 8) {
    const uint upper = (ulong)own >> 32;
    asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, -1;" : "=r"(high) : "r"(upper), "r"(lane));
  }
  return (ulong)high << 32 | low;
}

// The sum of this lane's value and those before it.
INLINE Sum scan_warp(Sum sum, const bool floats) {
  const uint lane = get_local_id(0) % 32;
  UNROLL for (uint distance = 1; distance < 32; distance *= 2) {
    const Sum earlier = sum_of_lane(sum, lane - distance);
    if (lane >= distance) sum = add_terms(earlier, sum, floats);
  }
  return sum;
}

INLINE Sum scan_group(Sum* values, const uint count, const bool floats, local Sum* space) {
  const uint lane = get_local_id(0) % 32;
  const uint warp = get_local_id(0) / 32;
  UNROLL for (uint n = 0; n < count; ++n) {
    const Sum sum = scan_warp(values[n], floats);
    if (lane == 31) space[n * WARPS + warp] = sum;
    const Sum before = floats ? sum_of_lane(sum, lane - 1) : sum - values[n];
    values[n] = lane == 0 ? 0 : before;
  }
  SYNC();
  Sum total = 0;
  Sum base = 0;
  Sum sums = 0;
  UNROLL for (uint n = 0; n < count; ++n) {
    if (n * WARPS % 32 == 0) {
      const uint cell = n * WARPS + lane;
      base = total;
      sums = add_terms(base, scan_warp(cell < count * WARPS ? space[cell] : 0, floats), floats);
      total = sum_of_lane(sums, 31);
    }
    const uint own = n * WARPS % 32 + warp;
    const Sum before = sum_of_lane(sums, own - 1);
    values[n] = add_terms(own == 0 ? base : before, values[n], floats);
  }
  SYNC();
  return total;
}

#else

// The values lie in local memory as 32 rows, and 32 work-items each add up one row. A gap after
// every 32 cells keeps both the rows and the columns free of bank conflicts.
#define SCAN_ROWS 32
#define PADDED(cell) ((cell) + (cell) / 32)
#define SCAN_SPACE(count) (PADDED((count) * GROUP) + 2 * SCAN_ROWS + 1)

INLINE Sum scan_group(Sum* values, const uint count, const bool floats, local Sum* space) {
  const uint item = get_local_id(0);
  const uint row_size = count * GROUP / SCAN_ROWS;
  local Sum* row_sums = space + PADDED(count * GROUP);
  local Sum* row_starts = row_sums + SCAN_ROWS;

  UNROLL for (uint n = 0; n < count; ++n) {
    space[PADDED(n * GROUP + item)] = values[n];
  }
  SYNC();
  if (item < SCAN_ROWS) {
    local Sum* row = space + PADDED(item * row_size);
    Sum sum = 0;
    UNROLL for (uint column = 0; column < row_size; ++column) {
      const Sum value = row[PADDED(column)];
      row[PADDED(column)] = sum;
      sum = add_terms(sum, value, floats);
    }
    row_sums[item] = sum;
  }
  SYNC();
  if (item <= SCAN_ROWS) {
    Sum start = 0;
    UNROLL for (uint row = 0; row < SCAN_ROWS; ++row) {
      start = add_terms(start, row < item ? row_sums[row] : 0, floats);
    }
    row_starts[item] = start;
  }
  SYNC();
  UNROLL for (uint n = 0; n < count; ++n) {
    const uint cell = n * GROUP + item;
    values[n] = add_terms(row_starts[cell / row_size], space[PADDED(cell)], floats);
  }
  return row_starts[SCAN_ROWS];
}

#endif

// A work-efficient prefix sum within one group. The host defines Sum, as uint or ulong.
//
// The values lie in local memory as 32 rows, and 32 work-items each add up one row. A gap after
// every 32 cells keeps both the rows and the columns free of bank conflicts.

#define SCAN_ROWS 32
#define PADDED(cell) ((cell) + (cell) / 32)
#define SCAN_SPACE(count) (PADDED((count) * GROUP) + 2 * SCAN_ROWS + 1)

// Replaces each of a work-item's `count` values with the sum of all before it, and returns the
// total. The order is every work-item's first value, then every second one, and so on.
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
      const Sum value = row[column];
      row[column] = sum;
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

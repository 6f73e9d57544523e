// Copies the matches that are numbered from `begin` up to `end` to the start of `target`. It comes
// after compact.cl, which numbers them, and staging.cl.
KERNEL copy_matches(SWEEP_PARAMETERS, global const ulong* starts, const ulong begin,
                    const ulong end, global uchar* target) {
  local Sum space[SCAN_SPACE(ROUNDS)];
  local Staged staged[TILE];
  Segment segment = OWN_SEGMENT;
  const uint element_bytes = segment.selection.shape.element_bytes;
  ulong next = starts[segment.number];
  if (max(next, begin) >= min(starts[segment.number + 1], end)) segment.end = 0;
  FOR_EACH_TILE(segment) {
    LOAD_TILE(chunks, segment);
    const uint total = stage_matches(chunks, staged, space);
    SYNC();
    const ulong first = max(next, begin);
    const ulong last = min(next + total, end);
    if (first < last) {
      write_staged(target + (first - begin) * element_bytes, staged + (first - next), last - first,
                   segment.slab, element_bytes);
    }
    next += total;
  }
}

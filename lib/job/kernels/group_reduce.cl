// Combines one pair of numbers from each work-item of a group.

enum { ADD_INTEGERS, ADD_FLOATS, TAKE_LEAST };

// With ADD_FLOATS, x holds a double's bits. With TAKE_LEAST, y settles ties of x.
INLINE ulong2 combine(const ulong2 a, const ulong2 b, const uint how) {
  if (how == TAKE_LEAST) return b.x < a.x || (b.x == a.x && b.y < a.y) ? b : a;
  return (ulong2)(add_terms(a.x, b.x, how == ADD_FLOATS), a.y + b.y);
}

// Every work-item calls it at once. `cells` has room for GROUP, and gets the result in its first.
INLINE void reduce_group(const ulong2 own, const uint how, local ulong2* cells) {
  const uint item = get_local_id(0);
  cells[item] = own;
  SYNC();
  for (uint width = GROUP / 2; width > 0; width /= 2) {
    if (item < width) cells[item] = combine(cells[item], cells[item + width], how);
    SYNC();
  }
}

// All of a card's slabs in one launch. Before this file, windows.ts defines the struct Window and:
//   SLABS            the slabs that a kernel takes; those past the range's end are null
//   SLAB_PARAMETERS  and SLAB_ARGUMENTS, their list
//   SLAB(n)          the n-th of them

#define WINDOW_PARAMETERS SLAB_PARAMETERS, const Window window

INLINE global uchar* element_in(WINDOW_PARAMETERS, const ulong index) {
  const ulong offset = index - window.origin;
  const uint slab = SLABS == 1 ? 0 : offset / window.slab_length;
  const uint within = offset - (ulong)slab * window.slab_length;
  return SLAB(slab) + within * window.element_bytes;
}

INLINE bool is_in_window(const Window window, const ulong index) {
  return index - window.begin < window.end - window.begin;
}

// The address of the element with this local index, which must be in the window.
#define ELEMENT(index) element_in(SLAB_ARGUMENTS, window, index)

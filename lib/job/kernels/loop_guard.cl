// Tells if a driver has cut a work-item's loops short: see programs/loop-guard.ts. Users' code may stand beside
// this, so all its names have the prefix.

// A kernel's last parameter, and what it does wherever it ends.
#define VMA_GUARD_PARAMETER , volatile global uint *vma_is_cut_short
#define VMA_CHECK_LOOPS vma_check_loops(vma_is_cut_short)

// Once a work-item's turns are used up, every loop ends after its first. This one needs more, and no
// compiler can know how many.
static inline void vma_check_loops(volatile global uint* vma_is_cut_short) {
  uint vma_turns = 0;
  while (vma_turns < 2 + *vma_is_cut_short) ++vma_turns;
  if (vma_turns < 2) *vma_is_cut_short = 1;
}

// The kernel around a user's statements. The text before it defines:
//   vma_work             runs them for one element, and leaves a vma_result
//   VMA_STORE(at, result)
//   VMA_PARAMETERS       and VMA_ARGUMENTS: the inputs, tables and params, each after a comma
//   VMA_ELEMENT_BYTES
//   VMA_ITEMS            the elements for each work-item. With one small element each, too few loads
//                        are under way to keep a card's memory busy.
//
// Where the driver limits loops, job/kernels/loop_guard.cl comes first.
#ifndef VMA_CHECK_LOOPS
#define VMA_GUARD_PARAMETER
#define VMA_CHECK_LOOPS
#endif

kernel VMA_GROUP_SIZE void vma_transform(global uchar* vma_slab, const vma_span vma_own,
                                         global const uint* vma_channels,
                                         global uint* vma_status VMA_PARAMETERS VMA_GUARD_PARAMETER) {
  const uint vma_step = get_local_size(0);
  const uint vma_base = (get_global_offset(0) + get_group_id(0) * vma_step) * VMA_ITEMS;
  global const uchar* vma_zeros = (global const uchar*)(vma_status + 4);
  uint vma_stray = 0;
  vma_result vma_results[VMA_ITEMS];

#define VMA_ITEM(n) (vma_base + (n) * vma_step + (uint)get_local_id(0))
#define VMA_AT(n) (vma_slab + (vma_own.first + VMA_ITEM(n)) * VMA_ELEMENT_BYTES)
#define VMA_WORK(n, result)                                                                  \
  vma_work(result, VMA_AT(n), VMA_ITEM(n), vma_index_of(VMA_ITEM(n), vma_own, vma_channels), \
           &vma_stray, vma_zeros VMA_ARGUMENTS)

  // A whole group does all its loading before it stores anything.
  if (VMA_ITEMS > 1 && vma_base + vma_step * VMA_ITEMS <= vma_own.count) {
#pragma unroll
    for (uint vma_n = 0; vma_n < VMA_ITEMS; ++vma_n) {
      VMA_WORK(vma_n, &vma_results[vma_n]);
    }
#pragma unroll
    for (uint vma_n = 0; vma_n < VMA_ITEMS; ++vma_n) {
      VMA_STORE(VMA_AT(vma_n), &vma_results[vma_n]);
    }
  } else {
#pragma unroll 1
    for (uint vma_n = 0; vma_n < VMA_ITEMS && VMA_ITEM(vma_n) < vma_own.count; ++vma_n) {
      VMA_WORK(vma_n, &vma_results[0]);
      VMA_STORE(VMA_AT(vma_n), &vma_results[0]);
    }
  }
  if (vma_stray != 0) *vma_status = vma_stray;
  VMA_CHECK_LOOPS;
}

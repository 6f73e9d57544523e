// What every kernel of `transform` begins with. source.ts writes the middle, and kernel.cl is the end.
// Before this come the struct vma_span and program.ts's macros. Users' names can't begin with vma_ or
// VMA_.

#define VMA_INLINE static inline __attribute__((always_inline))

// On a card without doubles, an f64 is bytes that code can copy and nothing else.
#if VMA_HAS_DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double vma_f64;
#else
typedef struct {
  ulong vma_bits;
} vma_f64;
#endif

typedef union {
  vma_f64 value;
  uchar8 bytes;
} vma_f64_bytes;

// The stand-in for a double always moves as bytes: Rusticl 22.3 crashes on copying it as a struct.
VMA_INLINE vma_f64 vma_load_f64(global const uchar* at, const bool is_aligned) {
  if (VMA_HAS_DOUBLES && is_aligned) return *(global const vma_f64*)at;
  vma_f64_bytes both;
  both.bytes = vload8(0, at);
  return both.value;
}

VMA_INLINE void vma_store_f64(global uchar* at, const bool is_aligned, const vma_f64 value) {
  if (VMA_HAS_DOUBLES && is_aligned) {
    *(global vma_f64*)at = value;
    return;
  }
  vma_f64_bytes both;
  both.value = value;
  vstore8(both.bytes, 0, at);
}

VMA_INLINE long vma_index_of(const uint item, const vma_span span, global const uint* channels) {
  const ulong index = span.local_start + item;
  if (span.own_channels == 0) return index;
  const ulong own_page = index / span.page_size;
  const ulong cycle = own_page / span.own_channels;
  const ulong page = cycle * span.all_channels + channels[own_page % span.own_channels];
  return page * span.page_size + index % span.page_size;
}

VMA_INLINE float vma_load_half(global const uchar* at, const bool is_aligned) {
  if (is_aligned) return vload_half(0, (global const half*)at);
  const ushort bits = as_ushort(vload2(0, at));
  return vload_half(0, (const half*)&bits);
}

VMA_INLINE void vma_store_half(global uchar* at, const bool is_aligned, const float value) {
  if (is_aligned) {
    vstore_half_rte(value, 0, (global half*)at);
    return;
  }
  ushort bits;
  vstore_half_rte(value, 0, (half*)&bits);
  vstore2(as_uchar2(bits), 0, at);
}

// program.ts defines VMA_MORE_SLABS_n(each) for table n, to name its slabs after the first.
#define VMA_SLAB_PARAMETER(name) , global const uchar* name
#define VMA_SLAB_ARGUMENT(name) , name
#define VMA_SLAB_STEP(name) \
  if (index >= per_slab) {  \
    index -= per_slab;      \
    slab = name;            \
  }

#define VMA_TABLE_PARAMETERS(n)                                  \
  , const ulong vma_length##n, const ulong vma_per_slab##n,      \
      global const uchar* vma_first_slab##n VMA_MORE_SLABS_##n(VMA_SLAB_PARAMETER)

#define VMA_TABLE_ARGUMENTS(n) \
  , vma_length##n, vma_per_slab##n, vma_first_slab##n VMA_MORE_SLABS_##n(VMA_SLAB_ARGUMENT)

// The address of a table's element. For an index outside the table it is the address of some zeros,
// and `stray` names the table. There is no branch, so that loads can be under way together.
#define VMA_ELEMENT_OF_TABLE(n, index)                                                  \
  vma_element_of_table##n((long)(index), vma_stray, vma_zeros, vma_length##n,           \
                          vma_per_slab##n, vma_first_slab##n VMA_MORE_SLABS_##n(VMA_SLAB_ARGUMENT))

#define VMA_DEFINE_TABLE(n, element_bytes)                                                 \
  VMA_INLINE global const uchar* vma_element_of_table##n(                                  \
      ulong index, uint* stray, global const uchar* zeros, const ulong count,              \
      const ulong per_slab, global const uchar* slab VMA_MORE_SLABS_##n(VMA_SLAB_PARAMETER)) { \
    const bool is_inside = index < count;                                                  \
    *stray = is_inside ? *stray : n + 1;                                                   \
    VMA_MORE_SLABS_##n(VMA_SLAB_STEP)                                                      \
    return is_inside ? slab + (uint)index * element_bytes : zeros;                         \
  }

// One group that waits for reads: it polls a word in host memory, and copies there what that word
// asks for. waiting_kernel.cpp is the host's side, and defines GROUP, MOST_POLLS, LIFE_NANOS and
// the slabs' macros.
//
// The driver can't free a buffer or load a program while this runs, so it ends after LIFE_NANOS.
// It also ends after MOST_POLLS, whatever the clock says.

// A request has four fields, from the top: 16 bits that make it differ from the one before, 8 for
// the slab, 26 for the first word of 16 bytes, and 14 for the number of words.
#define NO_REQUEST 0UL
#define STOP (~0UL)
#define SLAB_OF(request) ((uint)((request) >> 40) & 0xFF)
#define FIRST_OF(request) ((uint)((request) >> 14) & 0x3FFFFFF)
#define WORDS_OF(request) ((uint)(request)&0x3FFF)
// With this bit, that number is a digest, and the words are a bucket of a table's index. It is
// answered with the bucket, then the words around a row, and at ROW_OFFSET the row's place in
// those.
#define WANTS_BUCKET 0x2000
#define BUCKET_WORDS 4

// Places in the mailbox, in its words of 8 bytes. What the host writes has a cache line to itself.
enum { REQUEST = 0, ANSWERED = 16, ENDED = 17, ROW_OFFSET = 18, DATA = 32 };

// The loads that a work-item has under way at once.
#define ROUNDS 4

#ifdef NVIDIA
ulong nanos() {
  ulong time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}
#define SHOW_TO_HOST() asm volatile("membar.sys;" ::: "memory")
#else
#define nanos() 0UL
#define SHOW_TO_HOST() mem_fence(CLK_GLOBAL_MEM_FENCE)
#endif

// The source is volatile, since other kernels and copies write to it between two requests.
void copy_words(volatile global const uint4* source, global uint4* target, const uint words,
                const uint item) {
  if (item >= words) return;
  for (uint first = item; first < words; first += ROUNDS * GROUP) {
    uint4 loaded[ROUNDS];
#pragma unroll
    for (uint round = 0; round < ROUNDS; ++round) {
      if (first + round * GROUP < words) loaded[round] = source[first + round * GROUP];
    }
#pragma unroll
    for (uint round = 0; round < ROUNDS; ++round) {
      if (first + round * GROUP < words) target[first + round * GROUP] = loaded[round];
    }
  }
  SHOW_TO_HOST();
}

// One more than the row of the bucket's first slot with this digest, or 0.
uint first_entry_with(volatile global const uint4* bucket, const uint digest) {
  uint words[4 * BUCKET_WORDS];
#pragma unroll
  for (uint n = 0; n < BUCKET_WORDS; ++n) {
    vstore4(bucket[n], n, words);
  }
  uint entry = 0;
#pragma unroll
  for (int slot = 11; slot >= 0; --slot) {
    if ((words[slot / 4] >> (8 * (slot % 4)) & 255) == digest) entry = words[4 + slot];
  }
  return entry;
}

// `rows` has the bytes of a row, and the rows in a slab.
kernel void wait_for_reads(SLAB_PARAMETERS(const uint4), volatile global ulong* mailbox,
                           const ulong launch, const uint2 rows) {
  global const uint4* local slabs[SLABS];
  local ulong current;
  const uint item = get_local_id(0);
  if (item < SLABS) slabs[item] = SLAB(item);

  // Only the first work-item uses these.
  const ulong began = nanos();
  ulong answered = item == 0 ? mailbox[ANSWERED] : NO_REQUEST;
  uint polls = 0;

  for (uint served = 0; served < MOST_POLLS; ++served) {
    if (item == 0) {
      ulong request = answered;
      for (; request == answered && polls < MOST_POLLS && nanos() - began < LIFE_NANOS; ++polls) {
        request = mailbox[REQUEST];
      }
      current = request == answered ? STOP : request;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const ulong request = current;
    if (request == STOP) break;

    global const uint4* source = slabs[SLAB_OF(request)] + FIRST_OF(request);
    global uint4* target = (global uint4*)(mailbox + DATA);
    uint words = WORDS_OF(request);
    if (words & WANTS_BUCKET) {
      // The last work-items copy the bucket, while the first see to the row.
      copy_words(source, target, BUCKET_WORDS, GROUP - 1 - item);
      const uint entry = first_entry_with(source, words & 255);
      const uint offset = (entry - 1) % rows.y * rows.x;
      if (item == 0) mailbox[ROW_OFFSET] = offset % 16;
      if (entry != 0) source = slabs[(entry - 1) / rows.y] + offset / 16;
      target += BUCKET_WORDS;
      words = entry != 0 ? (offset % 16 + rows.x + 15) / 16 : 0;
    }
    copy_words(source, target, words, item);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    answered = request;
    if (item == 0) mailbox[ANSWERED] = request;
  }
  if (item == 0) {
    SHOW_TO_HOST();
    mailbox[ENDED] = launch;
  }
}

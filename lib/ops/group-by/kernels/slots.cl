// Enters keys in slots and adds to their accumulators, without locks: no work-item waits for another.
// OpenCL C 1.2 has no pointer for both local and global memory, so a program has this file twice:
//   SPACE     `local` or `global`
//   IN(name)  a function's name for that space
//   IS_LOCAL  1 or 0

// Word n of a slot is `words[n * stride + number]`. In global memory a slot's words lie side by side.
// In local memory each word has a row of its own, which spreads the slots over all banks.
typedef struct {
  SPACE uint* words;
  uint stride;
  uint number;
} IN(Slot);

INLINE SPACE uint* IN(word)(const IN(Slot) slot, const uint n) {
  return slot.words + n * slot.stride + slot.number;
}

// Words n and n + 1, as one number of 64 bits.
INLINE SPACE ulong* IN(pair)(const IN(Slot) slot, const uint n) {
  return (SPACE ulong*)(slot.words + n * slot.stride) + slot.number;
}

// A word is written only once, so what was `held` in it some time ago is right or zero.
INLINE bool IN(agree_on)(SPACE uint* word, uint held, const uint wanted) {
  if (held == 0) held = atomic_cmpxchg((volatile SPACE uint*)word, 0, wanted);
  return held == 0 || held == wanted;
}

// Whether the slot is this key's. Keys that meet in an empty slot race for each word in turn, and
// those that lose one move on. One always gets through, so the slot ends up with a whole key.
INLINE bool IN(claim)(const IN(Slot) slot, const uint held_header, const uint* key,
                      const uint header, const Plan plan) {
  if (!IN(agree_on)(IN(word)(slot, 0), held_header, header)) return false;
  FOR_EACH_KEY_WORD {
    SPACE uint* own = IN(word)(slot, 1 + word);
    if (!IN(agree_on)(own, *own, key[word] ^ mask_of(header))) return false;
  }
  return true;
}

// Adds the low `count` words of a number. Sums commute, so the words need not change together.
INLINE void IN(add_integer)(const IN(Slot) slot, const uint first, const uint count,
                            const Partial term) {
#if HAS_LONG_ATOMICS && !IS_LOCAL
  const ulong sum = atom_add((volatile global ulong*)IN(pair)(slot, first), term.x) + term.x;
  if (count <= 2) return;
  const ulong high = term.y + (sum < term.x);
  if (high != 0) atom_add((volatile global ulong*)IN(pair)(slot, first + 2), high);
#else
  uint carry = 0;
  UNROLL_IF_FIXED for (uint n = 0; n < 4; ++n) {
    if (n >= count) continue;
    const uint own = (uint)((n < 2 ? term.x : term.y) >> (32 * (n % 2))) + carry;
    carry = own < carry;
    if (own == 0) continue;
    carry = atomic_add((volatile SPACE uint*)IN(word)(slot, first + n), own) + own < own;
  }
#endif
}

INLINE void IN(raise_score)(const IN(Slot) slot, const uint first, const uint bytes,
                            const ulong score) {
  if (bytes < 8) {
    SPACE uint* best = IN(word)(slot, first);
    if (*best < (uint)score) atomic_max((volatile SPACE uint*)best, (uint)score);
    return;
  }
#if HAS_LONG_ATOMICS
  SPACE ulong* best = IN(pair)(slot, first);
  for (ulong seen = *best; seen < score;) {
    const ulong held = atom_cmpxchg((volatile SPACE ulong*)best, seen, score);
    seen = held == seen ? score : held;
  }
#endif
}

#if HAS_DOUBLES && HAS_LONG_ATOMICS
INLINE void IN(add_double)(SPACE ulong* sum, const double term) {
#if HAS_PTX && IS_LOCAL
  __asm__ volatile("red.shared.add.f64 [%0], %1;" ::"r"((uint)(size_t)sum), "d"(term) : "memory");
#elif HAS_PTX
  __asm__ volatile("red.global.add.f64 [%0], %1;" ::"l"(sum), "d"(term) : "memory");
#else
  ulong seen;
  ulong held = *sum;
  do {
    seen = held;
    held = atom_cmpxchg((volatile SPACE ulong*)sum, seen, as_ulong(as_double(seen) + term));
  } while (held != seen);
#endif
}

// The first value to come is the slot's own. The others' sums are shifted to it.
INLINE void IN(add_moments)(const IN(Slot) slot, const uint first, const Partial partial) {
  SPACE ulong* own = IN(pair)(slot, first);
  ulong held = *own;
  if (held == 0) held = atom_cmpxchg((volatile SPACE ulong*)own, 0UL, partial.x);
  const double shift = as_double(~partial.x) - as_double(~(held == 0 ? partial.x : held));
  const double distances = as_double(partial.y);
  const double shifted = distances + (double)partial.w * shift;
  IN(add_double)(IN(pair)(slot, first + 2), shifted);
  IN(add_double)(IN(pair)(slot, first + 4), as_double(partial.z) + shift * (distances + shifted));
}
#endif

INLINE void IN(add)(const IN(Slot) slot, const Accumulator accumulator, const Partial partial) {
  const uint first = IS_LOCAL ? accumulator.local_word : accumulator.word;
  const uint operation = accumulator.operation;
  if ((partial.x | partial.y) == 0) return;
  if (operation == MIN || operation == MAX) {
    IN(raise_score)(slot, first, accumulator.field.bytes, partial.x);
#if HAS_DOUBLES && HAS_LONG_ATOMICS
  } else if (operation == FLOAT_SUM) {
    IN(add_double)(IN(pair)(slot, first), as_double(partial.x));
  } else if (operation == MOMENTS) {
    IN(add_moments)(slot, first, partial);
#endif
  } else {
    const uint count = operation == WIDE_SUM ? 4 : operation == COUNT && IS_LOCAL ? 1 : 2;
    IN(add_integer)(slot, first, count, partial);
  }
}

INLINE ulong IN(read_integer)(const IN(Slot) slot, const uint first) {
  return upsample(*IN(word)(slot, first + 1), *IN(word)(slot, first));
}

INLINE ulong IN(read_count)(const IN(Slot) slot, const uint word, const uint local_word) {
  return IS_LOCAL ? *IN(word)(slot, local_word) : *IN(pair)(slot, word);
}

// All that has been added. Nobody adds to the slot any more.
INLINE Partial IN(partial_of)(const IN(Slot) slot, const Accumulator accumulator) {
  const uint first = IS_LOCAL ? accumulator.local_word : accumulator.word;
  const uint operation = accumulator.operation;
  Partial partial = (Partial)(0UL);
  if (operation == COUNT) {
    partial.x = IN(read_count)(slot, accumulator.word, accumulator.local_word);
  } else if (operation == SUM || operation == WIDE_SUM) {
    partial.x = IN(read_integer)(slot, first);
    if (operation == WIDE_SUM) partial.y = IN(read_integer)(slot, first + 2);
  } else if (operation == MOMENTS) {
    partial.x = *IN(pair)(slot, first);
    partial.y = *IN(pair)(slot, first + 2);
    partial.z = *IN(pair)(slot, first + 4);
    partial.w = IN(read_count)(slot, accumulator.count_word, accumulator.local_count_word);
  } else if (operation == FLOAT_SUM || accumulator.field.bytes == 8) {
    partial.x = *IN(pair)(slot, first);
  } else {
    partial.x = *IN(word)(slot, first);
  }
  return partial;
}

INLINE void IN(read_key)(uint* key, const IN(Slot) slot, const Plan plan) {
  const uint mask = mask_of(*IN(word)(slot, 0));
  FOR_EACH_KEY_WORD key[word] = *IN(word)(slot, 1 + word) ^ mask;
}

#undef SPACE
#undef IN
#undef IS_LOCAL

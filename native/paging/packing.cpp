#include "paging/packing.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "engine/parallel.h"

namespace vma {
namespace {

/// A smaller item takes no less time.
constexpr u64 kLeastCostInBytes = 32;

/// The processor's own prefetching loses track of items that lie apart.
constexpr u64 kItemsAhead = 16;

void prefetch([[maybe_unused]] const std::byte* address) {
#ifdef __GNUC__
  __builtin_prefetch(address);
#endif
}

template <u64 Size>
using Fixed = std::integral_constant<u64, Size>;

/// Calls `copy(item in the batch, item in the packed buffer, size)` for each item. The small sizes
/// come as constants, for which a `memcpy` is one instruction and no call.
template <typename InBatch, typename InPacked, typename Copy>
void forEachItem(const ChosenItems& chosen, InBatch* batch, InPacked* packed, Copy copy) {
  const u64 grain = divideUp(kParallelGrain, std::max(chosen.bytes, kLeastCostInBytes));
  parallelFor(chosen.positions.size(), grain, [&](Range piece) {
    const auto copyPiece = [=](auto size) {
      for (u64 n = piece.begin; n < piece.end; ++n) {
        if (size >= kLeastCostInBytes && n + kItemsAhead < piece.end) {
          prefetch(batch + chosen.positions[n + kItemsAhead] * chosen.stride);
          prefetch(packed + (n + kItemsAhead) * size);
        }
        copy(batch + chosen.positions[n] * chosen.stride, packed + n * size, size);
      }
    };
    switch (chosen.bytes) {
      case 1:
        return copyPiece(Fixed<1>());
      case 4:
        return copyPiece(Fixed<4>());
      case 8:
        return copyPiece(Fixed<8>());
      case 16:
        return copyPiece(Fixed<16>());
      default:
        return copyPiece(chosen.bytes);
    }
  });
}

}  // namespace

void packItems(const ChosenItems& chosen, const std::byte* batch, std::byte* packed) {
  forEachItem(chosen, batch, packed, [](const std::byte* item, std::byte* copy, auto size) {
    std::memcpy(copy, item, size);
  });
}

void unpackItems(const ChosenItems& chosen, const std::byte* packed, std::byte* batch) {
  forEachItem(chosen, batch, packed, [](std::byte* item, const std::byte* copy, auto size) {
    std::memcpy(item, copy, size);
  });
}

}  // namespace vma

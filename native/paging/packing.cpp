#include "paging/packing.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <type_traits>

#include "base/error.h"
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
void forEachItem(const Selection& chosen, InBatch* batch, u64 bytes, u64 stride, InPacked* packed,
                 Copy copy) {
  const u64 grain = divideUp(kParallelGrain, std::max(bytes, kLeastCostInBytes));
  parallelFor(chosen.count, grain, [&](Range piece) {
    const auto copyPiece = [=](auto size) {
      for (u64 n = piece.begin; n < piece.end; ++n) {
        if (size >= kLeastCostInBytes && n + kItemsAhead < piece.end) {
          prefetch(batch + chosen.positionOf(n + kItemsAhead) * stride);
          prefetch(packed + (n + kItemsAhead) * size);
        }
        copy(batch + chosen.positionOf(n) * stride, packed + n * size, size);
      }
    };
    switch (bytes) {
      case 1:
        return copyPiece(Fixed<1>());
      case 4:
        return copyPiece(Fixed<4>());
      case 8:
        return copyPiece(Fixed<8>());
      case 16:
        return copyPiece(Fixed<16>());
      default:
        return copyPiece(bytes);
    }
  });
}

}  // namespace

Items Items::dense(ConstBytes memory, u64 bytes) {
  require(memory.size() % bytes == 0 && memory.size() / bytes < std::numeric_limits<u32>::max(),
          "a whole number of items, below 2^32");
  return {memory.data(), memory.size() / bytes, bytes, bytes};
}

void Selection::pack(const Items& items, Range some, std::byte* packed) const {
  const Selection part = narrowedTo(some);
  if (isRun() && items.stride == items.bytes) {
    return parallelCopy(packed, items.at(part.first), part.count * items.bytes);
  }
  forEachItem(
      part, items.first, items.bytes, items.stride, packed,
      [](const std::byte* item, std::byte* copy, auto size) { std::memcpy(copy, item, size); });
}

void Selection::unpack(const std::byte* packed, Range some, u64 bytes, std::byte* items) const {
  const Selection part = narrowedTo(some);
  if (isRun()) return parallelCopy(items + part.first * bytes, packed, part.count * bytes);
  forEachItem(
      part, items, bytes, bytes, packed,
      [](std::byte* item, const std::byte* copy, auto size) { std::memcpy(item, copy, size); });
}

}  // namespace vma

#include "paging/packing.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "engine/parallel.h"

namespace vma {
namespace {

/// A smaller item takes no less time.
constexpr u64 kLeastCostInBytes = 32;

template <u64 Size>
using Fixed = std::integral_constant<u64, Size>;

/// Calls `copy(offset in the batch, offset in the packed buffer, size)` for each item. The common
/// sizes come as constants, for which a `memcpy` is a few instructions and no call.
template <typename Copy>
void forEachItem(const ChosenItems& chosen, Copy copy) {
  const u64 grain = divideUp(kParallelGrain, std::max(chosen.bytes, kLeastCostInBytes));
  parallelFor(chosen.positions.size(), grain, [&](Range piece) {
    const auto copyPiece = [chosen, copy, piece](auto size) {
      for (u64 n = piece.begin; n < piece.end; ++n) {
        copy(chosen.positions[n] * chosen.stride, n * size, size);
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
  forEachItem(chosen, [=](u64 inBatch, u64 inPacked, auto size) {
    std::memcpy(packed + inPacked, batch + inBatch, size);
  });
}

void unpackItems(const ChosenItems& chosen, const std::byte* packed, std::byte* batch) {
  forEachItem(chosen, [=](u64 inBatch, u64 inPacked, auto size) {
    std::memcpy(batch + inBatch, packed + inPacked, size);
  });
}

}  // namespace vma

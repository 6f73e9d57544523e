// Copies between a caller's batch and a buffer that has one card's items of it side by side.
#pragma once

#include <span>

#include "base/types.h"

namespace vma {

/// Elements, keys or deltas in host memory. With a stride of 0, one stands for all.
struct Items {
  const std::byte* first = nullptr;
  u64 count = 0;
  u64 bytes = 0;
  u64 stride = 0;

  /// Throws unless the memory holds a whole number.
  static Items dense(ConstBytes memory, u64 bytes);

  const std::byte* at(u64 position) const { return first + position * stride; }
};

/// The positions of a batch that concern one card, ascending.
struct Selection {
  u64 count = 0;
  /// Empty where they are consecutive, from `first` on.
  std::span<const u32> positions;
  u64 first = 0;

  bool isRun() const { return positions.empty(); }
  u64 positionOf(u64 n) const { return isRun() ? first + n : positions[n]; }
  Selection narrowedTo(Range some) const {
    if (isRun()) return {some.size(), {}, first + some.begin};
    return {some.size(), positions.subspan(some.begin, some.size())};
  }

  /// Copy some of the selected items, on several cores, to or from where they lie side by side.
  void pack(const Items& items, Range some, std::byte* packed) const;
  void unpack(const std::byte* packed, Range some, u64 bytes, std::byte* items) const;
};

}  // namespace vma

#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "paging/placement.h"
#include "table/buckets.h"

namespace vma::table {

/// Keys, rows or deltas in host memory. With a stride of 0, one stands for all.
struct Items {
  const std::byte* first = nullptr;
  u64 count = 0;
  u64 bytes = 0;
  u64 stride = 0;

  /// Throws unless the memory holds a whole number.
  static Items dense(ConstBytes memory, u64 bytes);

  const std::byte* at(u64 position) const { return first + position * stride; }
  /// For rows.
  Items keys(const RowFormat& format) const {
    return {count == 0 ? first : first + format.keyOffset, count, format.keyBytes, stride};
  }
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

  /// Copy some of the selected items to or from a place where they lie side by side.
  void pack(const Items& items, Range some, std::byte* packed) const;
  void unpack(const std::byte* packed, Range some, u64 bytes, std::byte* items) const;
};

/// The shard whose card holds the key's row, if there is one.
u32 shardOfKey(const RowFormat& format, const Placement& placement, const std::byte* key);

/// A call's keys, sorted out by shard. The memory stays the caller's.
class KeyBatch {
 public:
  /// With `chosen`, the batch has only the keys at these positions, which ascend.
  KeyBatch(const RowFormat& format, const Placement& placement, const Items& keys,
           const std::optional<std::vector<u32>>& chosen = std::nullopt);

  const Items& keys() const { return keys_; }
  bool isEmpty() const { return count_ == 0; }
  Selection on(u32 shard) const;

 private:
  Items keys_;
  u64 count_;
  /// The shard that has the whole batch, if the table has only one.
  std::optional<u32> onlyShard_;
  /// Otherwise, each shard's part of `positions_`.
  std::vector<Range> slots_;
  std::unique_ptr<u32[]> positions_;
};

}  // namespace vma::table

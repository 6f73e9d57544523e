#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "paging/packing.h"
#include "paging/placement.h"
#include "table/buckets.h"

namespace vma::table {

inline Items keysOf(const Items& rows, const RowFormat& format) {
  const std::byte* first = rows.count == 0 ? rows.first : rows.first + format.keyOffset;
  return {first, rows.count, format.keyBytes, rows.stride};
}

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
  std::shared_ptr<u32[]> positions_;
};

}  // namespace vma::table

#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "engine/element_set.h"
#include "paging/packing.h"
#include "paging/storage.h"

namespace vma {

using IndexList = std::variant<std::span<const std::int32_t>, std::span<const u32>,
                               std::span<const double>, std::span<const u64>>;

/// The indices of a batch call: copied, checked, and sorted out by shard with their order kept.
class IndexBatch : Immovable {
 public:
  struct ShardIndices {
    /// Elements of the shard.
    std::span<const u64> local;
    /// Where each stands in the batch. Empty when one shard holds the whole array.
    std::span<const u32> positions;

    Selection selection() const { return {local.size(), positions}; }
  };

  /// Whether the host sorts the indices out, or each card is to pick its own from them all.
  enum class Split { ByShard, None };

  /// Throws Code::OutOfRange unless every index is an integer within the array, and below `limit`.
  IndexBatch(Storage& storage, const IndexList& indices, u64 limit = ~u64{0},
             Split split = Split::ByShard);

  std::span<const u64> indices() const { return {indices_.get(), size_}; }
  /// From the lowest index to just past the highest.
  Range bounds() const { return bounds_; }
  bool touches(const Shard& shard) const { return isTouched_[shard.number()]; }
  /// Only for `Split::ByShard`.
  ShardIndices indicesOn(const Shard& shard) const;
  ElementSet elements() const { return {indices_, size_, bounds_}; }

  /// Turns an index into `DeviceBatch::kSkipped`, for an element that the cache sees to.
  void skip(u32 position);

 private:
  template <typename T>
  void copyChecked(std::span<const T> indices, u64 length);
  void findTouchedShards();
  void splitAmongShards();

  const Placement& placement_;
  const u64 pageSize_;
  std::shared_ptr<u64[]> indices_;
  u64 size_ = 0;
  Range bounds_;
  /// By shard.
  std::vector<std::atomic<bool>> isTouched_;
  /// On several shards, each one's part of the next two.
  std::vector<Range> slots_;
  std::shared_ptr<u64[]> local_;
  std::shared_ptr<u32[]> positions_;
};

}  // namespace vma

#pragma once

#include <memory>

#include "algorithms/field.h"
#include "job/commands.h"

namespace vma::algorithms {

/// Integers to add to a field of 4 or 8 bytes, wrapping.
class Additions : Immovable {
 public:
  /// `deltas` has one integer of the field's size for each index, or one for all. It is copied.
  Additions(std::shared_ptr<IndexBatch> batch, const Field& field, ConstBytes deltas);

  const IndexBatch& batch() const { return *batch_; }
  const Field& field() const { return field_; }
  bool hasOneDelta() const { return stride_ == 0; }
  /// The delta for a position in the batch.
  const std::byte* deltaAt(u64 position) const { return deltas_.get() + position * stride_; }

 private:
  std::shared_ptr<IndexBatch> batch_;
  Field field_;
  u64 stride_;
  std::shared_ptr<std::byte[]> deltas_;
};

/// Skips the rest of the list if no index lies on the shard, whose card may then be lost unnoticed.
job::Command continueIfAdding(std::shared_ptr<const Additions> additions, const Shard& shard);

/// Makes the additions that fall on one shard. On the host card that is a plain loop. To any other
/// card it sends the whole batch in chunks, and repeats `launches` for each, with a work-item for
/// each index and four more arguments: the array's indices (ulong), their number (uint), the
/// deltas, and the distance from one delta to the next in bytes (uint).
job::Command addMany(std::shared_ptr<const Additions> additions, const Storage& storage,
                     Shard& shard, std::vector<job::Launch> launches);

}  // namespace vma::algorithms

// Moves whole pages between the cache's frames and one shard.
#pragma once

#include <span>
#include <vector>

#include "engine/operation.h"
#include "paging/storage.h"

namespace vma {

struct PageMove {
  u64 page = 0;
  /// In pinned memory.
  std::byte* frame = nullptr;
};

/// Each makes an operation, yet to be claimed. The pages are ascending, and all on `shard`.
OperationPtr planFetch(const Storage& storage, Shard& shard, std::span<const PageMove> moves);
OperationPtr planWriteBack(const Storage& storage, Shard& shard, std::span<const PageMove> moves);

}  // namespace vma

// Moves scattered elements between host memory and an array's VRAM, past the cache.
#pragma once

#include "engine/operation.h"
#include "paging/index_batch.h"

namespace vma {

/// Each makes an operation, yet to be submitted. The driver takes microseconds to accept a copy,
/// so a kernel packs or unpacks the elements on the card, and they cross the link in a few copies.
OperationPtr planGather(Storage& storage, const std::shared_ptr<IndexBatch>& batch, Bytes target);
/// The last of equal indices wins.
OperationPtr planScatter(Storage& storage, const std::shared_ptr<IndexBatch>& batch,
                         ConstBytes source);

/// Stores all of `desired` if every element is as `expected`, and else nothing. No index comes
/// twice.
struct Exchange {
  ConstBytes expected;
  ConstBytes desired;
  /// One byte, which becomes 1 before anything is stored.
  Bytes matched;
};

OperationPtr planExchange(Storage& storage, const std::shared_ptr<IndexBatch>& batch,
                          const Exchange& exchange);

/// For a task: the same with whole pages for elements, and frame numbers for positions, or none
/// where the frames lie in order from `frames` on. They are pinned. The shard's slabs must hold
/// whole pages.
void gatherPages(Workbench& bench, Shard& shard, u64 pageSize, IndexBatch::ShardIndices pages,
                 std::byte* frames);
void scatterPages(Workbench& bench, Shard& shard, u64 pageSize, IndexBatch::ShardIndices pages,
                  const std::byte* frames);

}  // namespace vma

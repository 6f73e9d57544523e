// Moves pages between one shard and the cache's frames.
#pragma once

#include <span>

#include "engine/operation.h"
#include "paging/frame_table.h"
#include "paging/storage.h"

namespace vma {

struct PageMove {
  u64 page = 0;
  Frame frame = 0;
};

enum class Direction { Fetch, WriteBack };

/// Makes an operation without claims. The moves' frames ascend, and `frames` is pinned.
OperationPtr planPageMoves(const Storage& storage, Shard& shard, Direction direction,
                           std::span<const PageMove> moves, std::byte* frames);

}  // namespace vma

#pragma once

#include <utility>
#include <vector>

#include "engine/parallel.h"
#include "engine/spare_memory.h"

namespace vma {

/// Sorts `count` items out by shard, keeping their order: a counting sort on several cores.
///
/// It calls `shardOf(item)` once for each item, and then `place(item, slot)`. Neither may throw.
/// Returns the slots of each shard, which together make up [0, count).
template <typename ShardOf, typename Place>
std::vector<Range> splitByShard(u64 count, u32 shardCount, ShardOf shardOf, Place place) {
  constexpr u64 kItemsInPiece = 4096;
  // Each piece counts in cache lines of its own: first its items of each shard, then their slots.
  const u64 stride = roundUp(shardCount, 8) + 8;
  std::vector<u64> counters(divideUp(count, kItemsInPiece) * stride);
  const auto countersOf = [&](Range piece) {
    return &counters[piece.begin / kItemsInPiece * stride];
  };
  const auto shards = allocateList<u32>(count);

  parallelFor(count, kItemsInPiece, [&](Range piece) {
    u64* counts = countersOf(piece);
    for (u64 item = piece.begin; item < piece.end; ++item) {
      shards.get()[item] = shardOf(item);
    }
    // In the loop above, each count would wait for its item's division or hash.
    for (u64 item = piece.begin; item < piece.end; ++item) {
      ++counts[shards.get()[item]];
    }
  });

  std::vector<Range> slots;
  u64 next = 0;
  for (u32 shard = 0; shard < shardCount; ++shard) {
    const u64 first = next;
    for (u64 at = shard; at < counters.size(); at += stride) {
      const u64 inPiece = std::exchange(counters[at], next);
      next += inPiece;
    }
    slots.push_back({first, next});
  }

  parallelFor(count, kItemsInPiece, [&](Range piece) {
    u64* nextSlots = countersOf(piece);
    for (u64 item = piece.begin; item < piece.end; ++item) {
      place(item, nextSlots[shards.get()[item]]++);
    }
  });
  return slots;
}

}  // namespace vma

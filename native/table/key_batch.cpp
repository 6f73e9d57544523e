#include "table/key_batch.h"

#include "base/error.h"
#include "engine/parallel.h"

namespace vma::table {

Items Items::dense(ConstBytes memory, u64 bytes) {
  require(memory.size() % bytes == 0 && memory.size() / bytes < kNoRow,
          "a whole number of items, below 2^32");
  return {memory.data(), memory.size() / bytes, bytes, bytes};
}

void Selection::pack(const Items& items, Range some, std::byte* packed) const {
  if (isRun() && items.stride == items.bytes) {
    parallelCopy(packed, items.at(first + some.begin), some.size() * items.bytes);
    return;
  }
  parallelFor(some.size(), divideUp(kParallelGrain, items.bytes), [&](Range piece) {
    for (u64 n = piece.begin; n < piece.end; ++n) {
      std::memcpy(packed + n * items.bytes, items.at(positionOf(some.begin + n)), items.bytes);
    }
  });
}

void Selection::unpack(const std::byte* packed, Range some, u64 bytes, std::byte* items) const {
  if (isRun()) {
    parallelCopy(items + (first + some.begin) * bytes, packed, some.size() * bytes);
    return;
  }
  parallelFor(some.size(), divideUp(kParallelGrain, bytes), [&](Range piece) {
    for (u64 n = piece.begin; n < piece.end; ++n) {
      std::memcpy(items + positions[some.begin + n] * bytes, packed + n * bytes, bytes);
    }
  });
}

// The hash is mixed again, so that a card's keys still use all of its buckets.
u32 shardOfKey(const RowFormat& format, const Placement& placement, const std::byte* key) {
  const u64 fraction = mixBits(format.hashOf(key)) >> 32;
  return placement.homeOf(fraction * placement.channelCount() >> 32).shard;
}

KeyBatch::KeyBatch(const RowFormat& format, const Placement& placement, const Items& keys,
                   const std::optional<std::vector<u32>>& chosen)
    : keys_(keys) {
  if (const u32 shard = placement.homeOf(0).shard; placement.holdsAll(shard) && !chosen) {
    onlyShard_ = shard;
    return;
  }
  const auto positionOf = [&](u64 n) { return chosen ? (*chosen)[n] : static_cast<u32>(n); };
  std::vector<u32> shards(chosen ? chosen->size() : keys.count);
  parallelFor(shards.size(), kParallelGrain / sizeof(u64), [&](Range piece) {
    for (u64 n = piece.begin; n < piece.end; ++n) {
      shards[n] = shardOfKey(format, placement, keys.at(positionOf(n)));
    }
  });
  for (u64 n = 0; n < shards.size(); ++n) {
    if (shards[n] >= positions_.size()) positions_.resize(shards[n] + 1);
    positions_[shards[n]].push_back(positionOf(n));
  }
}

Selection KeyBatch::on(u32 shard) const {
  if (shard == onlyShard_) return {keys_.count, {}};
  if (shard >= positions_.size()) return {};
  return {positions_[shard].size(), positions_[shard]};
}

}  // namespace vma::table

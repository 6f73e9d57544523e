#include "table/key_batch.h"

#include "engine/spare_memory.h"
#include "paging/split_by_shard.h"

namespace vma::table {

// The hash is mixed again, so that a card's keys still use all of its buckets.
u32 shardOfKey(const RowFormat& format, const Placement& placement, const std::byte* key) {
  const u64 fraction = mixBits(format.hashOf(key)) >> 32;
  return placement.shardOfChannel(fraction * placement.channelCount() >> 32);
}

KeyBatch::KeyBatch(const RowFormat& format, const Placement& placement, const Items& keys,
                   const std::optional<std::vector<u32>>& chosen)
    : keys_(keys), count_(chosen ? chosen->size() : keys.count) {
  if (const u32 shard = placement.homeOf(0).shard; placement.holdsAll(shard) && !chosen) {
    onlyShard_ = shard;
    return;
  }
  const auto positionOf = [&](u64 n) { return chosen ? (*chosen)[n] : static_cast<u32>(n); };
  positions_ = allocateList<u32>(count_);
  slots_ = splitByShard(
      count_, placement.shardCount(),
      [&](u64 n) { return shardOfKey(format, placement, keys.at(positionOf(n))); },
      [&](u64 n, u64 slot) { positions_.get()[slot] = positionOf(n); });
}

Selection KeyBatch::on(u32 shard) const {
  if (shard == onlyShard_) return {count_, {}};
  if (slots_.empty()) return {};
  const Range slots = slots_[shard];
  return {slots.size(), {positions_.get() + slots.begin, slots.size()}};
}

}  // namespace vma::table

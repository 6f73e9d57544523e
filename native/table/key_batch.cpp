#include "table/key_batch.h"

#include "base/error.h"
#include "engine/parallel.h"
#include "paging/packing.h"
#include "paging/split_by_shard.h"

namespace vma::table {

Items Items::dense(ConstBytes memory, u64 bytes) {
  require(memory.size() % bytes == 0 && memory.size() / bytes < kNoRow,
          "a whole number of items, below 2^32");
  return {memory.data(), memory.size() / bytes, bytes, bytes};
}

void Selection::pack(const Items& items, Range some, std::byte* packed) const {
  const Selection part = narrowedTo(some);
  if (!isRun()) return packItems({part.positions, items.bytes, items.stride}, items.first, packed);
  if (items.stride == items.bytes) {
    return parallelCopy(packed, items.at(part.first), part.count * items.bytes);
  }
  parallelFor(part.count, divideUp(kParallelGrain, items.bytes), [&](Range piece) {
    for (u64 n = piece.begin; n < piece.end; ++n) {
      std::memcpy(packed + n * items.bytes, items.at(part.first + n), items.bytes);
    }
  });
}

void Selection::unpack(const std::byte* packed, Range some, u64 bytes, std::byte* items) const {
  const Selection part = narrowedTo(some);
  if (!isRun()) return unpackItems({part.positions, bytes, bytes}, packed, items);
  parallelCopy(items + part.first * bytes, packed, part.count * bytes);
}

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
  positions_.reset(new u32[count_]);
  slots_ = splitByShard(
      count_, placement.shardCount(),
      [&](u64 n) { return shardOfKey(format, placement, keys.at(positionOf(n))); },
      [&](u64 n, u64 slot) { positions_[slot] = positionOf(n); });
}

Selection KeyBatch::on(u32 shard) const {
  if (shard == onlyShard_) return {count_, {}};
  if (slots_.empty()) return {};
  const Range slots = slots_[shard];
  return {slots.size(), {positions_.get() + slots.begin, slots.size()}};
}

}  // namespace vma::table

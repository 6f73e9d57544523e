#include "paging/index_batch.h"

#include <limits>
#include <mutex>

#include "base/error.h"
#include "engine/parallel.h"

namespace vma {
namespace {

/// Above every length, and still safe to add 1 to.
constexpr u64 kNoIndex = u64{1} << 63;

/// A negative or fractional value becomes one that no array has.
template <typename T>
u64 toIndex(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    if (!(value >= 0 && value < 0x1p62)) return kNoIndex;
    const auto whole = static_cast<std::int64_t>(value);
    return static_cast<T>(whole) == value ? static_cast<u64>(whole) : kNoIndex;
  } else {
    return std::min(static_cast<u64>(value), kNoIndex);
  }
}

}  // namespace

// Each index is read once, since another thread may be changing a shared list under us.
template <typename T>
void IndexBatch::copyChecked(std::span<const T> indices, u64 length) {
  require(indices.size() <= std::numeric_limits<u32>::max(), "fewer than 2^32 indices");
  size_ = indices.size();
  indices_.reset(new u64[size_]);
  if (size_ == 0) return;

  std::mutex mutex;
  bounds_ = {kNoIndex, 0};
  parallelFor(size_, kParallelGrain / sizeof(u64), [&](Range piece) {
    u64* const copies = indices_.get();
    u64 lowest = kNoIndex;
    u64 highest = 0;
    for (u64 i = piece.begin; i < piece.end; ++i) {
      const u64 index = toIndex(indices[i]);
      copies[i] = index;
      lowest = std::min(lowest, index);
      highest = std::max(highest, index);
    }
    const std::lock_guard lock(mutex);
    bounds_ = {std::min(bounds_.begin, lowest), std::max(bounds_.end, highest + 1)};
  });
  if (bounds_.end > length) throw Error(Code::OutOfRange, "An index lies outside the array");
}

IndexBatch::IndexBatch(Storage& storage, const IndexList& indices)
    : placement_(storage.placement()), buckets_(storage.shards().size()) {
  const Geometry& geometry = storage.geometry();
  std::visit([&](auto list) { copyChecked(list, geometry.length); }, indices);
  if (placement_.holdsAll(placement_.homeOf(0).shard)) return;

  for (u32 position = 0; position < size_; ++position) {
    const u64 index = indices_[position];
    const auto [shard, localPage] = placement_.homeOf(index / geometry.pageSize);
    buckets_[shard].local.push_back(localPage * geometry.pageSize + index % geometry.pageSize);
    buckets_[shard].positions.push_back(position);
  }
}

IndexBatch::ShardIndices IndexBatch::indicesOn(const Shard& shard) const {
  if (placement_.holdsAll(shard.number())) return {indices(), {}};
  const Bucket& bucket = buckets_[shard.number()];
  return {bucket.local, bucket.positions};
}

}  // namespace vma

#include "paging/index_batch.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "engine/parallel.h"
#include "engine/spare_memory.h"
#include "paging/split_by_shard.h"

namespace vma {
namespace {

/// Above every length, and still safe to add 1 to.
constexpr u64 kNoIndex = u64{1} << 63;
constexpr u64 kIndicesInPiece = kParallelGrain / sizeof(u64);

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

/// Gives the lowest index and the highest.
template <typename T>
std::pair<u64, u64> copyPiece(std::span<const T> indices, u64* copies) {
  u64 lowest = kNoIndex;
  u64 highest = 0;
  for (u64 i = 0; i < indices.size(); ++i) {
    const u64 index = toIndex(indices[i]);
    copies[i] = index;
    lowest = std::min(lowest, index);
    highest = std::max(highest, index);
  }
  return {lowest, highest};
}

/// The commonest type, in blocks that compilers turn into vector instructions.
std::pair<u64, u64> copyPiece(std::span<const u32> indices, u64* copies) {
  constexpr u64 kBlock = 8;
  std::array<u32, kBlock> lowest{};
  std::array<u32, kBlock> highest{};
  lowest.fill(std::numeric_limits<u32>::max());
  const u64 blocks = indices.size() / kBlock;
  for (u64 first = 0; first < blocks * kBlock; first += kBlock) {
    std::array<u32, kBlock> block{};
    std::memcpy(block.data(), &indices[first], sizeof block);
    for (u64 i = 0; i < kBlock; ++i) {
      copies[first + i] = block[i];
      lowest[i] = std::min(lowest[i], block[i]);
      highest[i] = std::max(highest[i], block[i]);
    }
  }
  const auto rest = copyPiece<u32>(indices.subspan(blocks * kBlock), copies + blocks * kBlock);
  if (blocks == 0) return rest;
  return {std::min<u64>(rest.first, std::ranges::min(lowest)),
          std::max<u64>(rest.second, std::ranges::max(highest))};
}

}  // namespace

// Each index is read once, since another thread may be changing a shared list under us.
template <typename T>
void IndexBatch::copyChecked(std::span<const T> indices, u64 length) {
  require(indices.size() <= std::numeric_limits<u32>::max(), "fewer than 2^32 indices");
  size_ = indices.size();
  indices_ = allocateList<u64>(size_);
  if (size_ == 0) return;

  std::mutex mutex;
  bounds_ = {kNoIndex, 0};
  parallelFor(size_, kIndicesInPiece, [&](Range piece) {
    const auto [lowest, highest] =
        copyPiece(indices.subspan(piece.begin, piece.size()), indices_.get() + piece.begin);
    const std::lock_guard lock(mutex);
    bounds_ = {std::min(bounds_.begin, lowest), std::max(bounds_.end, highest + 1)};
  });
  if (bounds_.end > length) throw Error(Code::OutOfRange, "An index lies outside the array");
}

// Mostly the first few indices have touched them all. Otherwise several cores look through the
// rest.
void IndexBatch::findTouchedShards() {
  std::atomic<u64> untouched = 0;
  for (u32 shard = 0; shard < isTouched_.size(); ++shard) {
    if (!placement_.channelsOf(shard).empty()) ++untouched;
  }
  const auto lookThrough = [&](Range piece) {
    for (u64 position = piece.begin; position < piece.end && untouched > 0; ++position) {
      auto& isTouched = isTouched_[placement_.homeOf(indices()[position] / pageSize_).shard];
      if (!isTouched && !isTouched.exchange(true)) --untouched;
    }
  };
  lookThrough({0, std::min(size_, kIndicesInPiece)});
  if (untouched > 0 && size_ > kIndicesInPiece) parallelFor(size_, kIndicesInPiece, lookThrough);
}

void IndexBatch::splitAmongShards() {
  const auto unsorted = allocateList<u64>(size_);
  local_ = allocateList<u64>(size_);
  positions_ = allocateList<u32>(size_);
  const auto locate = [&, pageSize = pageSize_](u64 position) {
    const u64 index = indices_.get()[position];
    const auto [shard, localPage] = placement_.homeOf(index / pageSize);
    unsorted.get()[position] = localPage * pageSize + index % pageSize;
    return shard;
  };
  slots_ = splitByShard(size_, placement_.shardCount(), locate, [&](u64 position, u64 slot) {
    local_.get()[slot] = unsorted.get()[position];
    positions_.get()[slot] = static_cast<u32>(position);
  });
  for (u32 shard = 0; shard < slots_.size(); ++shard)
    isTouched_[shard] = !slots_[shard].empty();
}

IndexBatch::IndexBatch(Storage& storage, const IndexList& indices, u64 limit, Split split)
    : placement_(storage.placement()),
      pageSize_(storage.geometry().pageSize),
      isTouched_(storage.shards().size()) {
  const Geometry& geometry = storage.geometry();
  std::visit([&](auto list) { copyChecked(list, std::min(limit, geometry.length)); }, indices);
  if (split == Split::ByShard && !placement_.holdsAll(placement_.homeOf(0).shard)) {
    splitAmongShards();
  } else {
    findTouchedShards();
  }
}

void IndexBatch::skip(u32 position) {
  const u64 index = std::exchange(indices_.get()[position], DeviceBatch::kSkipped);
  const u32 shard = placement_.homeOf(index / pageSize_).shard;
  if (placement_.holdsAll(shard)) return;
  const Range slots = slots_[shard];
  const u32* first = positions_.get();
  const u32* place = std::lower_bound(first + slots.begin, first + slots.end, position);
  local_.get()[place - first] = DeviceBatch::kSkipped;
}

IndexBatch::ShardIndices IndexBatch::indicesOn(const Shard& shard) const {
  if (placement_.holdsAll(shard.number())) return {indices(), {}};
  if (slots_.empty()) return {};
  const Range slots = slots_[shard.number()];
  return {{local_.get() + slots.begin, slots.size()},
          {positions_.get() + slots.begin, slots.size()}};
}

}  // namespace vma

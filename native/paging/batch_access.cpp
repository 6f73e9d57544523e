// PagedArray's batches: what the cache does for them, and what they do to the cache.
#include <algorithm>
#include <cstring>

#include "paging/batch_transfer.h"
#include "paging/paged_array.h"

namespace vma {
namespace {

/// A batch that will meet each page so many times is treated as the range that it spans.
constexpr u64 kMostLookupsPerPage = 16;
constexpr u64 kNeverDense = 4096;
/// Writing the whole cache back takes no longer than copying so many elements one by one.
constexpr u64 kMostCopiedFromCache = 32 * kKiB;
/// Past this many, looking at every frame is quicker than looking at every index.
constexpr u64 kLookupsWorthOneFrame = 4;

/// The elements that a gather takes from the cache.
struct FromCache {
  std::vector<u32> positions;
  std::vector<std::byte> values;

  void copyTo(Bytes target) const {
    const u64 size = values.size() / positions.size();
    for (u64 n = 0; n < positions.size(); ++n) {
      std::memcpy(&target[positions[n] * size], &values[n * size], size);
    }
  }
};

/// Each once.
std::vector<Frame> framesOf(std::span<const PageIndex::Match> matches) {
  std::vector<Frame> frames;
  std::vector<bool> isListed;
  for (const auto [position, frame] : matches) {
    if (frame >= isListed.size()) isListed.resize(2 * frame + 1);
    if (!isListed[frame]) frames.push_back(frame);
    isListed[frame] = true;
  }
  return frames;
}

}  // namespace

void PagedArray::submit(const OperationPtr& operation, const IndexBatch& batch, Access access) {
  const Lock lock(mutex_);
  const std::vector<Frame> frames =
      isDense(batch) ? framesSpannedBy(batch)
                     : framesOf(cache_.index().match(batch.indices(), geometry_.pageSize));
  claim(operation, frames, batch.elements(), access);
}

OperationPtr PagedArray::gather(const std::shared_ptr<IndexBatch>& batch, Bytes target) {
  OperationPtr operation = planGather(storage_, batch, target);
  if (isDense(*batch)) {
    submit(operation, *batch, Access::Read);
    return operation;
  }

  const std::span<const u64> indices = batch->indices();
  const Lock lock(mutex_);
  std::vector<PageIndex::Match> matches;
  if (indices.size() <= kLookupsWorthOneFrame * table().frameCount() || cache_.hasAnyDirty()) {
    matches = cache_.index().match(indices, geometry_.pageSize);
  }
  if (matches.size() > kMostCopiedFromCache) {
    claim(operation, framesOf(matches), batch->elements(), Access::Read);
    return operation;
  }

  FromCache cached;
  std::vector<Frame> inTransit;
  for (const auto [position, frame] : matches) {
    if (!cache_.isNewerThanCard(frame)) {
      if (cache_.isInTransit(frame)) inTransit.push_back(frame);
      continue;
    }
    const FrameTable::Guard guard = table().lock(frame);
    const std::byte* element = guard.bytes() + offsetInPage({indices[position], 0});
    cached.values.insert(cached.values.end(), element, element + geometry_.elementBytes);
    cached.positions.push_back(position);
    batch->skip(position);
  }
  if (!cached.positions.empty()) {
    operation->onSettle([cached = std::move(cached), target](const std::optional<Error>& failure) {
      if (!failure) cached.copyTo(target);
    });
  }
  claim(operation, inTransit, batch->elements(), Access::Read);
  return operation;
}

OperationPtr PagedArray::scatter(const std::shared_ptr<IndexBatch>& batch, ConstBytes source) {
  OperationPtr operation = planScatter(storage_, batch, source);
  if (isDense(*batch)) {
    submit(operation, *batch, Access::Write);
    return operation;
  }

  const std::span<const u64> indices = batch->indices();
  const u64 size = geometry_.elementBytes;
  const Lock lock(mutex_);
  const std::vector<PageIndex::Match> matches = cache_.index().match(indices, geometry_.pageSize);
  if (matches.size() > kMostCopiedFromCache) {
    claim(operation, framesOf(matches), batch->elements(), Access::Write);
    return operation;
  }

  std::vector<Frame> outdated;
  for (const auto [position, frame] : matches) {
    if (!cache_.absorbsWrites(frame)) {
      outdated.push_back(frame);
      continue;
    }
    const FrameTable::Guard guard = table().lock(frame);
    std::memcpy(guard.bytes() + offsetInPage({indices[position], 0}), &source[position * size],
                size);
    batch->skip(position);
  }
  claim(operation, outdated, batch->elements(), Access::Write);
  return operation;
}

bool PagedArray::isDense(const IndexBatch& batch) {
  const u64 pages = std::max<u64>(geometry_.pagesOf(batch.bounds()).size(), 1);
  return batch.indices().size() > std::max(kMostLookupsPerPage * pages, kNeverDense);
}

// A card that the batch doesn't touch may be lost without harm to it.
std::vector<Frame> PagedArray::framesSpannedBy(const IndexBatch& batch) {
  std::vector<Frame> frames = cache_.index().framesWithin(geometry_.pagesOf(batch.bounds()));
  std::erase_if(frames, [&](Frame frame) {
    return !batch.touches(storage_.shardOfPage(cache_.pageOf(frame)));
  });
  return frames;
}

}  // namespace vma

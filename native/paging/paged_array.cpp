// PagedArray's operations. Its accesses to single elements are in element_access.cpp.
#include "paging/paged_array.h"

#include <algorithm>
#include <numeric>

namespace vma {
namespace {

/// Past this many indices for each frame, a batch is treated as the range that it spans.
constexpr u64 kMostLookupsPerFrame = 64;

std::atomic<u64> nextId = 1;

}  // namespace

PagedArray::PagedArray(const Geometry& geometry, std::span<Card* const> cards,
                       std::span<const u32> channels, const CacheMemory& memory, Content content)
    : id_(nextId++),
      storage_(geometry, cards, channels, content),
      geometry_(storage_.geometry()),
      cache_(storage_, memory, claims_, mutex_),
      readahead_(cache_.table().frameCount(), geometry.pageBytes(), geometry.pageCount()) {}

PagedArray::~PagedArray() {
  claims_.waitUntilEmpty();
}

PagedArray::Counters PagedArray::counters() {
  const Lock lock(mutex_);
  return {misses_, cache_.evictions()};
}

bool PagedArray::submit(const OperationPtr& operation, std::span<const Use> uses) {
  std::vector<PagedArray*> arrays;
  for (const Use& use : uses) {
    use.array->checkElements(use.elements);
    arrays.push_back(use.array);
  }
  std::sort(arrays.begin(), arrays.end(), [](auto* a, auto* b) { return a->id_ < b->id_; });
  arrays.erase(std::unique(arrays.begin(), arrays.end()), arrays.end());
  std::vector<Lock> locks;
  locks.reserve(arrays.size());
  for (PagedArray* array : arrays) {
    locks.emplace_back(array->mutex_);
  }

  const auto meetsHold = [](const Use& use) { return use.exclusive && use.array->holds_ > 0; };
  if (std::any_of(uses.begin(), uses.end(), meetsHold)) return false;
  // All write-backs come before all claims, or one could wait for the operation that needs it.
  for (const Use& use : uses) {
    PageCache& cache = use.array->cache_;
    const Range pages = use.array->geometry_.pagesOf(use.elements);
    cache.yieldTo(cache.framesWithin(pages), operation, use.access);
  }
  for (const Use& use : uses) {
    const PageSet pages(use.array->geometry_.pagesOf(use.elements));
    use.array->claims_.add(operation, pages, use.access);
  }
  return true;
}

void PagedArray::submit(const OperationPtr& operation, Range elements, Access access) {
  checkElements(elements);
  const Lock lock(mutex_);
  claim(operation, geometry_.pagesOf(elements), access);
}

void PagedArray::submit(const OperationPtr& operation, const IndexBatch& batch, Access access) {
  const Range pages = geometry_.pagesOf(batch.bounds());
  const Lock lock(mutex_);
  std::vector<Frame> frames;
  if (batch.indices().size() > kMostLookupsPerFrame * table().frameCount()) {
    frames = cache_.framesWithin(pages);
    // A card that the batch doesn't touch may be lost without harm to it.
    std::erase_if(frames, [&](Frame frame) {
      return batch.indicesOn(storage_.shardOfPage(cache_.pageOf(frame))).local.empty();
    });
  } else if (!cache_.isEmpty()) {
    for (const u64 index : batch.indices()) {
      cache_.addFrameOf(index / geometry_.pageSize, frames);
    }
  }
  cache_.yieldTo(frames, operation, access);
  claims_.add(operation, PageSet(pages), access);
}

void PagedArray::addHold() {
  const Lock lock(mutex_);
  ++holds_;
}

void PagedArray::removeHold() {
  const Lock lock(mutex_);
  --holds_;
}

OperationPtr PagedArray::flush() {
  auto operation = std::make_shared<Operation>();
  submit(operation, {0, geometry_.length}, Access::Read);
  return operation;
}

OperationPtr PagedArray::fence(Access access) {
  auto operation = std::make_shared<Operation>();
  const Lock lock(mutex_);
  claims_.add(operation, PageSet(Range{0, geometry_.pageCount()}), access);
  return operation;
}

OperationPtr PagedArray::warm(const IndexBatch& batch) {
  std::vector<u64> pages;
  for (const u64 index : batch.indices()) {
    pages.push_back(index / geometry_.pageSize);
  }
  require(!pages.empty(), "at least one index");
  std::sort(pages.begin(), pages.end());
  pages.erase(std::unique(pages.begin(), pages.end()), pages.end());

  auto operation = std::make_shared<Operation>();
  const Lock lock(mutex_);
  cache_.fetchAhead(pages);
  claims_.add(operation, PageSet(std::move(pages)), Access::Write);
  return operation;
}

void PagedArray::prefetch(Range elements) {
  checkElements(elements);
  Range pages = geometry_.pagesOf(elements);
  pages.end = std::min(pages.end, pages.begin + table().frameCount());
  const Lock lock(mutex_);
  fetchAhead(pages);
}

void PagedArray::claim(const OperationPtr& operation, Range pages, Access access) {
  cache_.yieldTo(cache_.framesWithin(pages), operation, access);
  claims_.add(operation, PageSet(pages), access);
}

void PagedArray::fetchAhead(Range pages) {
  std::vector<u64> list(pages.size());
  std::iota(list.begin(), list.end(), pages.begin);
  cache_.fetchAhead(list);
}

void PagedArray::checkElements(Range elements) const {
  require(elements.begin <= elements.end && elements.end <= geometry_.length,
          "a range within the array");
}

}  // namespace vma

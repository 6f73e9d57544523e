// PagedArray's operations. Those on single elements and on batches are in element_access.cpp and
// batch_access.cpp.
#include "paging/paged_array.h"

#include <algorithm>
#include <numeric>

namespace vma {
namespace {

std::atomic<u64> nextId = 1;

}  // namespace

PagedArray::PagedArray(const Geometry& geometry, std::span<Card* const> cards,
                       std::span<const u32> channels, const CacheMemory& memory, Content content)
    : id_(nextId++),
      storage_(geometry, cards, channels, content),
      geometry_(storage_.geometry()),
      extent_(storage_, claims_, mutex_),
      snapshots_(claims_),
      cache_(storage_, memory, claims_, snapshots_, mutex_),
      readahead_(cache_.table().frameCount(), geometry.pageBytes(), geometry.pageCount()) {}

PagedArray::~PagedArray() {
  claims_.waitUntilEmpty();
}

PagedArray::Counters PagedArray::counters() {
  const Lock lock(mutex_);
  return {misses_, cache_.evictions()};
}

void PagedArray::submit(const OperationPtr& operation, std::span<const Use> uses) {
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

  // The claims come last, or what the operation waits for could itself wait for one of them.
  for (const Use& use : uses) {
    PageCache& cache = use.array->cache_;
    const Range pages = use.array->geometry_.pagesOf(use.elements);
    cache.yieldTo(cache.index().framesWithin(pages), operation, use.access);
  }
  for (const Use& use : uses) {
    if (use.access == Access::Write) use.array->snapshots_.preserve(ElementSet(use.elements));
  }
  for (const Use& use : uses) {
    use.array->claims_.add(operation, ElementSet(use.elements), use.access);
  }
}

void PagedArray::submit(const OperationPtr& operation, Range elements, Access access) {
  checkElements(elements);
  const Lock lock(mutex_);
  claim(operation, elements, access);
}

OperationPtr PagedArray::take(const std::shared_ptr<Snapshot>& snapshot) {
  checkElements(snapshot->unread());
  Borrower::enrol(snapshot);
  auto operation = std::make_shared<Operation>();
  const Lock lock(mutex_);
  // Else a thread's hits could write to a frame that is passed already, and then to one that isn't.
  cache_.stopHits(cache_.index().framesWithin(geometry_.pagesOf(snapshot->unread())));
  claim(operation, snapshot->unread(), Access::Read);
  snapshots_.add(snapshot);
  return operation;
}

// The cache is left alone: what has been written to it since is not the snapshot's.
OperationPtr PagedArray::read(Snapshot& snapshot, Bytes target) {
  const u64 start = snapshot.unread().begin;
  const Range elements{start, start + target.size() / geometry_.elementBytes};
  OperationPtr operation = snapshot.planRead(elements, target);
  const Lock lock(mutex_);
  claims_.add(operation, ElementSet(elements), Access::Read);
  return operation;
}

OperationPtr PagedArray::flush() {
  auto operation = std::make_shared<Operation>();
  submit(operation, {0, geometry_.length}, Access::Read);
  return operation;
}

OperationPtr PagedArray::fence(Access access) {
  auto operation = std::make_shared<Operation>();
  const Lock lock(mutex_);
  claims_.add(operation, ElementSet(Range{0, geometry_.length}), access);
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
  claims_.add(operation, batch.elements(), Access::Write);
  return operation;
}

void PagedArray::prefetch(Range elements) {
  checkElements(elements);
  Range pages = geometry_.pagesOf(elements);
  pages.end = std::min(pages.end, pages.begin + table().frameCount());
  const Lock lock(mutex_);
  fetchAhead(pages);
}

void PagedArray::claim(const OperationPtr& operation, Range elements, Access access) {
  const std::vector<Frame> frames = cache_.index().framesWithin(geometry_.pagesOf(elements));
  claim(operation, frames, ElementSet(elements), access);
}

void PagedArray::claim(const OperationPtr& operation, std::span<const Frame> frames,
                       ElementSet elements, Access access) {
  cache_.yieldTo(frames, operation, access);
  if (access == Access::Write) snapshots_.preserve(elements);
  claims_.add(operation, std::move(elements), access);
}

void PagedArray::fetchAhead(Range pages) {
  pages = pages.within(geometry_.pagesOf({0, extent_.capacity()}));
  std::vector<u64> list(pages.size());
  std::iota(list.begin(), list.end(), pages.begin);
  cache_.fetchAhead(list);
}

void PagedArray::checkElements(Range elements) const {
  require(elements.begin <= elements.end && elements.end <= geometry_.length,
          "a range within the array");
}

}  // namespace vma

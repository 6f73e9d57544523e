#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/budget.h"
#include "paging/placement.h"

namespace vma {

struct Geometry {
  /// For a resizable array, the most that it may have.
  u64 length = 0;
  u64 elementBytes = 1;
  u64 pageSize = 1;
  /// Makes it resizable. It takes VRAM for so many elements at first.
  std::optional<u64> firstLength = std::nullopt;

  u64 pageBytes() const { return pageSize * elementBytes; }
  u64 pageCount() const { return divideUp(length, pageSize); }
  /// The last page may be short.
  Range elementsOf(u64 page) const { return elementsOf(Range{page, page + 1}); }
  Range elementsOf(Range pages) const {
    return {pages.begin * pageSize, std::min(pages.end * pageSize, length)};
  }
  Range pagesOf(Range elements) const {
    if (elements.empty()) return {};
    return {elements.begin / pageSize, divideUp(elements.end, pageSize)};
  }
};

/// What new VRAM holds. It may be left as it is for a caller that is about to write all of it.
enum class Content { Zeros, Undefined };

/// One card's part of an array: its elements, dense and in index order, in slabs of at most 1 GiB.
/// A slab holds whole elements, and whole pages where a page is no larger than a slab.
class Shard : Immovable {
 public:
  /// A slab's size is rounded up to this, so that kernels may load whole vectors at its end.
  static constexpr u64 kSlabPadding = 256;

  /// It has no VRAM yet.
  Shard(u32 number, Card& card, u64 maxCapacity, const Geometry& geometry);

  u32 number() const { return number_; }
  Card& card() const { return card_; }
  /// The elements that it has VRAM for, and the most that it may need.
  u64 capacity() const { return capacity_; }
  u64 maxCapacity() const { return maxCapacity_; }
  /// Only under a claim, since `resize` changes them.
  Slabs slabs() const { return {buffers_, elementsPerSlab_, elementBytes_}; }
  u64 slabLength() const { return elementsPerSlab_; }
  u64 residentBytes() const { return capacity_ * elementBytes_; }

  /// The least capacity that holds so many elements: whole pages.
  u64 capacityFor(u64 length) const;
  /// One with room to grow: twice as much within the first slab, and whole slabs after that.
  u64 roomyCapacityFor(u64 length) const;
  /// The VRAM that `resize` takes before it frees any. The caller sees to its `Admission`.
  u64 bytesToResize(u64 from, u64 to) const;
  /// Keeps the elements that both capacities have, and copies at most one slab of them. If it
  /// throws, nothing has changed. Nothing else may be using the shard's slabs.
  void resize(Stream& stream, u64 capacity, Content content = Content::Zeros);

  /// Splits a range of local bytes at slab ends: `visit(slab, bytes in it, bytes before this)`.
  template <typename Visit>
  void forEachSlab(Range bytes, Visit visit) const {
    const u64 slabBytes = elementsPerSlab_ * elementBytes_;
    for (u64 position = bytes.begin; position < bytes.end;) {
      const u64 offset = position % slabBytes;
      const u64 size = std::min(slabBytes - offset, bytes.end - position);
      visit(*buffers_[position / slabBytes], Range{offset, offset + size}, position - bytes.begin);
      position += size;
    }
  }

  /// Issue the copies for a range of local bytes, and count them.
  void read(Stream& stream, Range bytes, std::byte* target);
  void write(Stream& stream, Range bytes, const std::byte* source);

  /// Reads at once, through the shard's waiting kernel. False if it has none, or that can't now.
  bool tryToRead(Range bytes, std::byte* target, WaitingKernel::Start start);

  /// What has crossed the link, for `stats()`.
  std::atomic<u64> bytesTo = 0;
  std::atomic<u64> bytesFrom = 0;

 private:
  friend class Storage;
  u64 slabCount(u64 capacity) const { return divideUp(capacity, elementsPerSlab_); }
  u64 bytesIn(u64 slab, u64 capacity) const;
  u64 slabsKept(u64 from, u64 to) const;
  std::unique_ptr<WaitingKernel> openWaitingKernel(std::span<Buffer* const> slabs) const;

  const u32 number_;
  Card& card_;
  const u64 maxCapacity_;
  const u64 pageSize_;
  const u64 elementBytes_;
  const u64 elementsPerSlab_;
  std::atomic<u64> capacity_ = 0;
  std::vector<Card::Allocation> allocations_;
  std::vector<Buffer*> buffers_;
  bool wantsWaitingKernel_ = false;
  /// A read through the waiting kernel may have no claim, so this keeps it from `resize`.
  std::mutex waitingMutex_;
  /// Last, so that it ends before the slabs do.
  std::unique_ptr<WaitingKernel> waitingKernel_;
};

/// An array's VRAM. It knows nothing of the cache: touch it only from an operation that was
/// submitted through `PagedArray`.
class Storage : Immovable {
 public:
  /// Takes all its memory, or throws and holds none.
  Storage(const Geometry& geometry, std::span<Card* const> cards, std::span<const u32> channels,
          Content content, Priority priority = Priority::Essential);

  /// Gives each shard a waiting kernel, where its card has one. It comes before any other use.
  void useWaitingKernels();
  bool hasWaitingKernels() const { return hasWaitingKernels_; }

  const Geometry& geometry() const { return geometry_; }
  const Placement& placement() const { return placement_; }
  std::span<Card* const> cardsInUse() const { return cardsInUse_; }
  /// One for each card given, even where it holds nothing.
  std::deque<Shard>& shards() { return shards_; }

  Range localElements(const Shard& shard, Range elements) const {
    return placement_.localRange(shard.number(), elements, geometry_.pageSize);
  }
  Range localBytes(const Shard& shard, Range elements) const {
    return localElements(shard, elements).times(geometry_.elementBytes);
  }
  /// The array's index of the first element that a shard of this capacity would lack.
  u64 firstIndexPast(const Shard& shard, u64 capacity) const;
  Shard& shardOfPage(u64 page) { return shards_[placement_.homeOf(page).shard]; }

 private:
  const Geometry geometry_;
  const Placement placement_;
  std::vector<Card*> cardsInUse_;
  std::deque<Shard> shards_;
  bool hasWaitingKernels_ = false;
};

}  // namespace vma

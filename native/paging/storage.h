#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <vector>

#include "engine/budget.h"
#include "paging/placement.h"

namespace vma {

struct Geometry {
  u64 length = 0;
  u64 elementBytes = 1;
  u64 pageSize = 1;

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

  Shard(u32 number, Card& card, u64 length, const Geometry& geometry);

  u32 number() const { return number_; }
  Card& card() const { return card_; }
  u64 length() const { return length_; }
  Slabs slabs() const { return {buffers_, elementsPerSlab_, elementBytes_}; }
  u64 slabLength() const { return elementsPerSlab_; }
  u64 residentBytes() const { return length_ * elementBytes_; }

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
  u64 slabCount() const { return divideUp(length_, elementsPerSlab_); }
  u64 paddedSize(u64 slab) const;
  u64 neededBytes() const;
  void allocate(Stream& stream, Content content);

  const u32 number_;
  Card& card_;
  const u64 length_;
  const u64 elementBytes_;
  const u64 elementsPerSlab_;
  std::vector<Card::Allocation> allocations_;
  std::vector<Buffer*> buffers_;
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
  /// One for each card given, even where its length is 0.
  std::deque<Shard>& shards() { return shards_; }

  Range localElements(const Shard& shard, Range elements) const {
    return placement_.localRange(shard.number(), elements, geometry_.pageSize);
  }
  Range localBytes(const Shard& shard, Range elements) const {
    return localElements(shard, elements).times(geometry_.elementBytes);
  }
  Shard& shardOfPage(u64 page) { return shards_[placement_.homeOf(page).shard]; }

 private:
  const Geometry geometry_;
  const Placement placement_;
  std::vector<Card*> cardsInUse_;
  std::deque<Shard> shards_;
  bool hasWaitingKernels_ = false;
};

}  // namespace vma

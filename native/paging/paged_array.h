#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "engine/operation.h"
#include "paging/extent.h"
#include "paging/index_batch.h"
#include "paging/page_cache.h"
#include "paging/readahead.h"
#include "paging/snapshot/snapshot.h"
#include "paging/storage.h"

namespace vma {

/// An array as all its threads share it: VRAM, the page cache, and the order of work on them.
///
/// One mutex guards the cache's bookkeeping. Under it, an operation writes back or drops the cached
/// pages that it concerns, and takes its claims; that moment is its place in the array's one order
/// of events. The mutex is never held while waiting for a card.
///
/// The destructor waits for all submitted work. So tasks may point into the array, but must not
/// own it.
class PagedArray : Immovable {
 public:
  /// The elements of one array that an operation reads, or writes and perhaps reads.
  struct Use {
    PagedArray* array = nullptr;
    Range elements;
    Access access = Access::Read;
  };

  /// A byte within one element.
  struct Address {
    u64 index = 0;
    u64 offset = 0;
  };

  /// Whether an access that misses brings the page in.
  enum class Caching { Fetch, Bypass };

  struct Counters {
    /// Accesses whose page was neither in the cache nor on its way there.
    u64 misses = 0;
    u64 evictions = 0;
  };

  struct Fault {
    /// Where the element now is in the cache's memory. Nothing if no frame could be freed for it.
    std::optional<u64> offset;
    bool missed = false;
  };

  PagedArray(const Geometry& geometry, std::span<Card* const> cards, std::span<const u32> channels,
             const CacheMemory& memory, Content content = Content::Zeros);
  ~PagedArray();

  u64 id() const { return id_; }
  Storage& storage() { return storage_; }
  Extent& extent() { return extent_; }
  FrameTable& table() { return cache_.table(); }
  Counters counters();
  /// For lookups that went past the cache because their page was not there.
  void countMisses(u64 count) { misses_ += count; }

  /// Gives an operation its place in the order. The caller must then start or run it. Once it
  /// runs, the cards hold every earlier write to the elements used, and if it writes, the cache
  /// holds none of them. An array may come up more than once.
  static void submit(const OperationPtr& operation, std::span<const Use> uses);
  void submit(const OperationPtr& operation, Range elements, Access access);
  void submit(const OperationPtr& operation, const IndexBatch& batch, Access access);
  /// For a write anywhere in an array that is never cached. The caller has had the snapshots
  /// preserve what it changes, by submitting an empty write of those elements.
  void submitPreserved(const OperationPtr& operation) { claims_.addExclusive(operation); }

  /// Each makes an operation and submits it. Elements whose page is dirty are taken from the cache
  /// or put there, now, so that a few of them cause no write-back.
  OperationPtr gather(const std::shared_ptr<IndexBatch>& batch, Bytes target);
  OperationPtr scatter(const std::shared_ptr<IndexBatch>& batch, ConstBytes source);

  /// The snapshot has the elements as they are at this place in the order, unless the operation,
  /// which the caller must start, fails.
  OperationPtr take(const std::shared_ptr<Snapshot>& snapshot);
  /// Submits a read of the snapshot's next elements.
  OperationPtr read(Snapshot& snapshot, Bytes target);

  /// Operations without tasks, submitted and yet to be started.
  /// Ends when all earlier writes are on their cards, and fails if a page can't be written.
  OperationPtr flush();
  /// Ends when all earlier writes have ended, and with Access::Write, all earlier reads too.
  OperationPtr fence(Access access);
  /// Begins to fetch these elements' pages, and ends when those that found a frame have arrived.
  OperationPtr warm(const IndexBatch& batch);

  void prefetch(Range elements);

  /// The page fault of a private array. If it writes the whole element, the caller must do so
  /// before its next call.
  Fault fault(Address address, u64 size, Access access);

  /// Atomic accesses to one element, for any thread. They return whether the page was a miss.
  bool load(Address address, Bytes target, Caching caching);
  bool store(Address address, ConstBytes source, Caching caching);
  /// Reads an element past the cache, if that takes only microseconds: from a cached page, or
  /// through a waiting kernel with no write in the way.
  bool tryToLoad(Address address, Bytes target, WaitingKernel::Start start);
  /// Returns whether the element was `expected`, and so is now `desired`.
  bool compareExchange(u64 index, ConstBytes expected, ConstBytes desired);

 private:
  using Lock = std::unique_lock<BriefMutex>;

  /// What an element access wants of the cache.
  struct Need {
    u64 page = 0;
    Caching caching = Caching::Fetch;
    /// The caller replaces all of the page, so it needn't be fetched.
    bool coversPage = false;
    /// The caller only reads, and so goes round the cache rather than wait for others' writes.
    bool onlyReads = false;
  };

  void claim(const OperationPtr& operation, Range elements, Access access);
  void claim(const OperationPtr& operation, std::span<const Frame> frames, ElementSet elements,
             Access access);
  bool isDense(const IndexBatch& batch);
  std::vector<Frame> framesSpannedBy(const IndexBatch& batch);
  u64 localByteOf(const Shard& shard, Address address) const;
  bool noteAccess(Need& need);
  void fetchAhead(Range pages);
  std::optional<Frame> obtain(Lock& lock, const Need& need);
  template <typename InFrame, typename OnCard>
  bool accessElement(Address address, Need need, Access access, InFrame inFrame, OnCard onCard);
  Need needOf(Address address, u64 size, Access access, Caching caching) const;
  u64 offsetInPage(Address address) const;
  void checkElements(Range elements) const;

  const u64 id_;
  Storage storage_;
  const Geometry& geometry_;
  BriefMutex mutex_;
  ClaimQueue claims_;
  Extent extent_;
  Snapshots snapshots_;
  PageCache cache_;
  Readahead readahead_;
  /// Pages that a read has lately gone round, each at its number modulo the size.
  std::vector<u64> bypassed_;
  std::atomic<u64> misses_ = 0;
};

}  // namespace vma

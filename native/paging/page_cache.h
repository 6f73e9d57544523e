#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/operation.h"
#include "engine/pinned.h"
#include "paging/frame_table.h"
#include "paging/page_index.h"
#include "paging/snapshot/snapshot.h"
#include "paging/storage.h"

namespace vma {

/// Which page is in which frame, which goes next, and the transfers that follow from it.
///
/// A page has at most one frame, and keeps it findable in every state:
///
///     Free ──▶ Fetching ──▶ Parked ◀──▶ Resident ──▶ WritingBack ──▶ Parked ──▶ Free
///
/// Only a Resident frame is in the table, where hits reach it; the engines touch only the others.
/// CLOCK picks victims ahead of need and puts them in a cooling queue, so that a miss finds a clean
/// frame at its head. A page that is wanted again while it cools costs no transfer.
///
/// Every method is called under `mutex`, and none waits for a card. Transfers take it when they
/// end.
class PageCache : Immovable {
 public:
  /// A frame, or else the transfer to wait for before asking again, or else neither.
  struct Offer {
    std::optional<Frame> frame;
    OperationPtr transfer;
  };

  PageCache(Storage& storage, const CacheMemory& memory, ClaimQueue& claims, Snapshots& snapshots,
            BriefMutex& mutex);
  ~PageCache();

  FrameTable& table() { return table_; }
  u64 evictions() const { return evictions_; }

  Offer find(u64 page) const;
  bool isResident(Frame frame) const { return entries_[frame].state == State::Resident; }
  bool isInTransit(Frame frame) const { return entries_[frame].transfer != nullptr; }
  /// Makes a frame that `find` offered Resident.
  FrameTable::Guard publish(Frame frame);

  /// Offers a Free frame, evicting for it. It stays Free until one of the next two takes it.
  Offer findRoom();
  /// Returns the fetch, claimed and yet to be started.
  OperationPtr fetchInto(Frame frame, u64 page);
  /// For a page that the caller is about to overwrite whole: `find` then offers the frame.
  void assign(Frame frame, u64 page);
  /// Starts fetching those of the pages that are absent, as far as there is room without waiting.
  void fetchAhead(std::span<const u64> pages);

  const PageIndex& index() const { return index_; }
  u64 pageOf(Frame frame) const { return entries_[frame].page; }

  /// Whether the frame has its page's newest bytes, and the card may not. A read then takes them
  /// from the frame, under its lock, in whatever state it is.
  bool isNewerThanCard(Frame frame) const;
  /// Also true while a frame is being written back.
  bool hasAnyDirty() const;
  /// Whether the frame is yet to be written back, so that a write may as well go there, under its
  /// lock. If not, hits can't change that any more.
  bool absorbsWrites(Frame frame);
  /// The next access to each of them has to take the array's mutex.
  void stopHits(std::span<const Frame> frames);

  /// Readies the cache for an operation that goes round it, and is about to claim these frames'
  /// pages. Dirty ones are written back first, and the operation fails if that does. If it writes,
  /// the pages leave the cache.
  void yieldTo(std::span<const Frame> frames, const OperationPtr& operation, Access access);

 private:
  enum class State { Free, Fetching, Parked, Resident, WritingBack };

  struct Entry {
    u64 page = 0;
    State state = State::Free;
    /// Newer than the card's copy. A Resident frame may also have the table's mark.
    bool dirty = false;
    /// To be freed when its transfer ends, since a later write has outdated it.
    bool doomed = false;
    bool cooling = false;
    OperationPtr transfer;
    /// Operations that rely on its write-back.
    std::vector<OperationPtr> dependents;
  };

  /// Takes what the cache needs at the first miss, since many arrays never have one.
  void open();
  void occupy(Frame frame, u64 page, State state);
  void release(Frame frame);
  void park(Frame frame);
  void coolMore();
  std::optional<Frame> pickVictim();
  OperationPtr anyTransfer() const;

  /// Starts the transfers of frames that are Fetching, or of frames that are WritingBack.
  void startTransfers(std::vector<Frame> frames);
  OperationPtr claimTransfer(std::span<const Frame> frames);
  void endTransfer(Frame frame, const std::optional<Error>& failure);

  Storage& storage_;
  ClaimQueue& claims_;
  Snapshots& snapshots_;
  BriefMutex& mutex_;
  const Bytes memory_;
  FrameTable table_;
  std::shared_ptr<PinnedRegion> pin_;

  std::vector<Entry> entries_;
  PageIndex index_;
  std::vector<Frame> free_;
  /// A frame in here whose entry is no longer cooling is skipped.
  std::deque<Frame> cooling_;
  const u64 coolingTarget_;
  Frame hand_ = 0;
  u64 evictions_ = 0;
};

}  // namespace vma

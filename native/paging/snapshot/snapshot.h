#pragma once

#include <list>
#include <mutex>
#include <unordered_set>

#include "base/range_set.h"
#include "engine/operation.h"
#include "paging/snapshot/range_copy.h"
#include "paging/snapshot/undo_log.h"

namespace vma {

/// A range of an array as it was at one place in the order, to be read once from start to end.
///
/// Nothing is copied until it is about to be overwritten on its card. Each such write is preceded
/// by an operation that preserves the old values: in spare VRAM if they are many and there is some,
/// and else in the undo log. If that fails, so does the snapshot, and the write goes ahead. A read
/// takes what the cards have now, and puts the preserved values over it.
class Snapshot : public Borrower, public std::enable_shared_from_this<Snapshot> {
 public:
  /// `storage` is used only by the operations, whose claims keep it alive.
  Snapshot(Storage& storage, Range elements, UndoLog::Room room);

  Range unread() const { return {next_, end_}; }
  /// Nothing more is preserved, and reads throw `error`.
  void fail(const Error& error);

  /// Claims and starts what has to come before a write to these elements.
  void preserve(const ElementSet& elements, ClaimQueue& claims);
  /// For the first of the unread elements, when the read before has ended.
  OperationPtr planRead(Range elements, Bytes target);

  bool giveBack(const Card& card) override;

 private:
  Range worthCopying(const ElementSet& elements) const;

  // These run on the background lane, under `mutex_`.
  void copyOnCards(Range elements);
  void logRange(Range elements);
  void logList(std::span<const u64> indices);
  void restore(Range elements, Bytes target);
  /// `read(block, target)` gives the values.
  template <typename Read>
  void logBlocks(Range elements, Read read);

  Storage& storage_;
  const std::shared_ptr<Lane> lane_;
  const u64 elementBytes_;
  const u64 end_;
  std::atomic<u64> next_;
  std::atomic<bool> isReading_ = false;

  std::mutex failureMutex_;
  std::optional<Error> failure_;
  std::atomic<bool> hasFailed_ = false;

  std::mutex mutex_;
  /// Elements that need no preserving any more. The log may have others too.
  RangeSet preserved_;
  /// Single ones, which would cut the gaps in `preserved_` too small to copy.
  std::unordered_set<u64> listed_;
  std::list<RangeCopy> copies_;
  /// What it has of an element is never newer than what `copies_` has.
  UndoLog log_;
};

/// The snapshots of one array. Every method is called under that array's mutex.
class Snapshots : Immovable {
 public:
  explicit Snapshots(ClaimQueue& claims) : claims_(claims) {}

  void add(const std::shared_ptr<Snapshot>& snapshot);
  /// Comes just before the claim of any operation that changes elements on the cards.
  void preserve(const ElementSet& elements);

 private:
  ClaimQueue& claims_;
  std::vector<std::weak_ptr<Snapshot>> snapshots_;
};

}  // namespace vma

#pragma once

#include <functional>

#include "table/contents.h"
#include "table/holds.h"

namespace vma::table {

/// A table as all its threads share it: its contents, and the order of work on them.
///
/// Calls claim the hashes of their keys, so a lookup waits only for earlier writes of the same
/// keys. Writes, holds and snapshots also claim the one turn that there is. A write is a single
/// task, which drives the cards to its end without JavaScript.
///
/// Each method that gives an operation has submitted it, and the caller must start or run it. Host
/// memory must stay valid until it has ended. The destructor waits for all of them.
class Table : Immovable {
 public:
  struct Counters {
    u64 capacity = 0;
    u64 residentBytes = 0;
    u64 found = 0;
    u64 notFound = 0;
  };

  /// The rows of one instant.
  struct Instant {
    /// For each shard.
    std::vector<u64> lengths;
    u64 hold = 0;
    std::shared_ptr<Snapshot> snapshot;
  };

  Table(std::shared_ptr<PagedArray> rows, const RowFormat& format, std::vector<Kernels> kernels,
        bool lowLatency);

  const RowFormat& format() const { return contents_.format(); }
  bool hasWaitingKernels() const { return hasWaitingKernels_; }
  /// As of the writes that have ended.
  u64 size() const { return size_; }
  Counters counters() const;

  /// What a lookup does if a write of its keys has not ended. If it gives up, it gives null.
  enum class IfWritten { Wait, GiveUp };
  OperationPtr lookUp(const Items& keys, const Answer& answer,
                      IfWritten ifWritten = IfWritten::Wait);
  /// Looks one key up within microseconds, or else gives nothing. `row` may be empty.
  std::optional<bool> tryToLookUp(const std::byte* key, Bytes row);

  /// `change` may change the rows of these keys, and no others. Without keys, it has them all.
  OperationPtr write(const Items& keys, std::function<void(Contents&)> change);

  /// These fill in `instant`, after all earlier writes.
  OperationPtr hold(Holds::Terms terms, const std::shared_ptr<Instant>& instant);
  OperationPtr takeSnapshot(UndoLog::Room room, const std::shared_ptr<Instant>& instant);
  /// Only if there is no write to wait for.
  std::optional<Instant> tryToHold(Holds::Terms terms);
  /// False if a write has broken the hold.
  bool release(u64 hold) { return holds_.release(hold); }
  void releaseHoldsOf(u32 thread) { holds_.releaseAllOf(thread); }

 private:
  ElementSet claimOn(const Items& keys) const;
  u64 claimOf(const std::byte* key) const;
  /// It has yet to take its claims.
  OperationPtr drive(std::function<void()> work);
  OperationPtr readInTurn(std::function<void()> work);
  void countLookups(ConstBytes found);

  Contents contents_;
  const std::shared_ptr<Lane> lane_;
  bool hasWaitingKernels_ = false;
  Holds holds_;
  std::atomic<u64> size_ = 0;
  std::atomic<u64> found_ = 0;
  std::atomic<u64> notFound_ = 0;
  /// Claims are taken under it.
  BriefMutex mutex_;
  /// Last, since its end waits for the operations, which use all the rest.
  ClaimQueue claims_;
};

}  // namespace vma::table

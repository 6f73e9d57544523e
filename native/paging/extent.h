#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "engine/operation.h"
#include "paging/storage.h"

namespace vma {

/// How far an array reaches: the elements that have VRAM, and the length that threads share.
///
/// VRAM is admitted at the call, and taken by an operation that has the array to itself. Work on
/// the new elements may be submitted right behind that. If the card fails, so does that work.
/// New VRAM holds zeros, and no element's value changes. All methods are thread-safe.
class Extent : Immovable {
 public:
  /// `arrayMutex` is the one under which the array's claims are taken.
  Extent(Storage& storage, ClaimQueue& claims, BriefMutex& arrayMutex);

  /// All elements below this have VRAM now, and keep it until the next `trim`.
  u64 capacity() const { return std::min<u64>(reach_, plannedReach_); }

  /// Begins to take VRAM for so many elements, and for some more where there is room. Gives the
  /// operation that does so, or null if they have it. Throws Code::OutOfMemory if they don't fit.
  OperationPtr reserve(u64 length);
  /// Begins to give back the VRAM past so many elements, which must all be zeros.
  OperationPtr trim(u64 length);

  /// From now on `resizer` takes the place of `Shard::resize`, for an owner whose readers have no
  /// claims. Nothing may be under way.
  using Resizer = std::function<void(Shard&, Workbench&, u64 capacity)>;
  void resizeThrough(Resizer resizer) { resizer_ = std::move(resizer); }

  /// A private array's own thread counts its elements, so this is then only the first length.
  u64 length() const { return length_; }

  /// One thread at a time appends. The length that it sets is published when this ends, so that
  /// others' accesses to the new elements come after the write that it has submitted meanwhile.
  class Appending : Immovable {
   public:
    explicit Appending(Extent& extent) : extent_(extent), lock_(extent.appendMutex_) {}
    ~Appending() { extent_.length_ = extent_.nextLength_; }

   private:
    Extent& extent_;
    const std::lock_guard<std::mutex> lock_;
  };
  /// For the thread that has an `Appending`.
  void setLength(u64 length) { nextLength_ = length; }

 private:
  /// For each shard.
  using Capacities = std::vector<u64>;

  Capacities currentCapacities() const;
  Capacities capacitiesFor(u64 length, unsigned halvings) const;
  u64 reachOf(const Capacities& capacities) const;
  void plan(const Capacities& capacities, OperationPtr operation);
  void forgetFailedPlan();
  OperationPtr resize(const Capacities& wanted, Priority priority);

  Storage& storage_;
  ClaimQueue& claims_;
  BriefMutex& arrayMutex_;
  Resizer resizer_;
  /// The first element without VRAM: now, and once `latest_` has ended.
  std::atomic<u64> reach_;
  std::atomic<u64> plannedReach_;

  std::mutex planMutex_;
  /// What the shards will have once `latest_` has ended.
  Capacities planned_;
  OperationPtr latest_;

  std::mutex appendMutex_;
  std::atomic<u64> length_;
  u64 nextLength_;
};

}  // namespace vma

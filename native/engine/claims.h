#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "base/types.h"
#include "device/device.h"
#include "engine/element_set.h"
#include "engine/spin.h"

namespace vma {

class Operation;

enum class Access { Read, Write };

/// Orders all work on one array's elements. A claim is granted when no earlier claim conflicts with
/// it: none that overlaps it, unless both only read. Writes that go through different queues also
/// conflict, wherever they are, since OpenCL lets only one queue at a time write to a slab.
///
/// Since nothing overtakes a claim that it conflicts with, operations take effect in the order of
/// their claims, none starves, and no two can wait for each other.
class ClaimQueue : Immovable {
 public:
  ~ClaimQueue() { waitUntilEmpty(); }

  /// Holds `operation`, which has all its tasks, back until the claim is granted. The operation
  /// gives it up when it ends.
  void add(const std::shared_ptr<Operation>& operation, ElementSet elements, Access access);
  /// A claim that conflicts with all others, for an operation that adds or removes VRAM.
  void addExclusive(const std::shared_ptr<Operation>& operation);
  /// The elements from `index` on have no VRAM. An operation that has tasks for any of them fails
  /// when its claim is granted.
  void setLimit(u64 index) { limit_ = index; }
  void release(const Operation& operation);
  void waitUntilEmpty();

  /// Whether a claim to read these would be granted at once.
  bool isFreeToRead(const ElementSet& wanted);
  bool isFreeToRead(Range wanted) { return writers_ == 0 || isFreeToRead(ElementSet(wanted)); }
  /// The claims to write that were ever made. While it stays the same, what was free to read is.
  u64 writeCount() const { return writeCount_; }

 private:
  struct Claim {
    std::shared_ptr<Operation> operation;
    ElementSet elements;
    Access access;
    StreamRole role;
    bool hasTasks;
    /// The nearest earlier operation in its way, or null once granted.
    const Operation* blocker = nullptr;

    bool conflictsWith(const Claim& other) const;
  };
  using Position = std::list<Claim>::iterator;

  /// Notes the nearest claim in its way, and says whether there is none.
  bool tryToGrant(Position claim);

  BriefMutex mutex_;
  std::condition_variable_any emptied_;
  bool isAwaited_ = false;
  std::list<Claim> claims_;
  std::atomic<u64> limit_ = ~u64{0};
  std::atomic<u64> writeCount_ = 0;
  /// The claims to write in `claims_`. Without any, a read needs no search.
  std::atomic<u64> writers_ = 0;
};

}  // namespace vma

#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "base/types.h"
#include "engine/spin.h"

namespace vma {

class Operation;

enum class Access { Read, Write };

/// A run of pages, or a list of scattered ones.
class PageSet {
 public:
  explicit PageSet(Range pages) : bounds_(pages) {}
  /// `pages` is ascending and not empty.
  explicit PageSet(std::vector<u64> pages);

  bool overlaps(const PageSet& other) const;

 private:
  bool overlaps(Range pages) const;

  Range bounds_;
  std::vector<u64> scattered_;
};

/// Orders all work on one array's pages. A claim is granted when no earlier claim conflicts with
/// it: none that overlaps it, unless both only read. Since nothing overtakes, operations take
/// effect in the order of their claims, none starves, and no two can wait for each other.
class ClaimQueue : Immovable {
 public:
  ~ClaimQueue() { waitUntilEmpty(); }

  /// Holds `operation` back until the claim is granted. The operation gives it up when it ends.
  void add(const std::shared_ptr<Operation>& operation, PageSet pages, Access access);
  void release(const Operation& operation);
  void waitUntilEmpty();

 private:
  struct Claim {
    std::shared_ptr<Operation> operation;
    PageSet pages;
    Access access;
    /// The nearest earlier operation in its way, or null once granted.
    const Operation* blocker = nullptr;
  };
  using Position = std::list<Claim>::iterator;

  const Operation* findBlocker(Position claim);

  BriefMutex mutex_;
  std::condition_variable_any emptied_;
  bool isAwaited_ = false;
  std::list<Claim> claims_;
};

}  // namespace vma

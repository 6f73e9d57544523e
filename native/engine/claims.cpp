#include "engine/claims.h"

#include <algorithm>

#include "engine/operation.h"

namespace vma {
namespace {

/// No array has so many elements.
constexpr u64 kExclusiveEnd = ~u64{0};

}  // namespace

bool ClaimQueue::Claim::conflictsWith(const Claim& other) const {
  if (operation == other.operation) return false;
  if (access == Access::Read && other.access == Access::Read) return false;
  return (access == other.access && role != other.role) || elements.overlaps(other.elements);
}

void ClaimQueue::add(const std::shared_ptr<Operation>& operation, ElementSet elements,
                     Access access) {
  const std::lock_guard lock(mutex_);
  operation->noteClaim(*this);
  const auto claim = claims_.insert(claims_.end(), {operation, std::move(elements), access,
                                                    operation->role(), operation->hasTasks()});
  if (access == Access::Write) {
    ++writeCount_;
    ++writers_;
  }
  if (!tryToGrant(claim)) operation->holdBack();
}

void ClaimQueue::addExclusive(const std::shared_ptr<Operation>& operation) {
  add(operation, ElementSet(Range{0, kExclusiveEnd}), Access::Write);
}

void ClaimQueue::release(const Operation& operation) {
  std::vector<std::shared_ptr<Operation>> granted;
  {
    const std::lock_guard lock(mutex_);
    claims_.remove_if([&](const Claim& claim) {
      const bool isOwn = claim.operation.get() == &operation;
      if (isOwn && claim.access == Access::Write) --writers_;
      return isOwn;
    });
    for (auto claim = claims_.begin(); claim != claims_.end(); ++claim) {
      if (claim->blocker == &operation && tryToGrant(claim)) granted.push_back(claim->operation);
    }
    if (claims_.empty() && isAwaited_) emptied_.notify_all();
  }
  // From here on the queue may be gone.
  for (const auto& next : granted) {
    next->start();
  }
}

void ClaimQueue::waitUntilEmpty() {
  std::unique_lock lock(mutex_);
  isAwaited_ = true;
  emptied_.wait(lock, [this] { return claims_.empty(); });
}

bool ClaimQueue::isFreeToRead(const ElementSet& wanted) {
  const std::lock_guard lock(mutex_);
  return std::ranges::none_of(claims_, [&](const Claim& claim) {
    return claim.access == Access::Write && claim.elements.overlaps(wanted);
  });
}

bool ClaimQueue::tryToGrant(Position claim) {
  const auto nearest = writers_ == 0 ? claims_.rend() : std::make_reverse_iterator(claim);
  for (auto earlier = nearest; earlier != claims_.rend(); ++earlier) {
    if (!earlier->conflictsWith(*claim)) continue;
    claim->blocker = earlier->operation.get();
    return false;
  }
  claim->blocker = nullptr;
  const Range bounds = claim->elements.bounds();
  const bool isPastLimit = !bounds.empty() && bounds.end > limit_ && bounds.end != kExclusiveEnd;
  if (isPastLimit && claim->hasTasks) {
    claim->operation->fail(Error(Code::Device, "The card failed while it took VRAM for elements " +
                                                   std::to_string(limit_) +
                                                   " and up. Resize the array to try again"));
  }
  return true;
}

}  // namespace vma

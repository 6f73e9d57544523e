#include "engine/claims.h"

#include <algorithm>

#include "engine/operation.h"

namespace vma {

PageSet::PageSet(std::vector<u64> pages)
    : bounds_{pages.front(), pages.back() + 1}, scattered_(std::move(pages)) {}

bool PageSet::overlaps(Range pages) const {
  if (std::max(bounds_.begin, pages.begin) >= std::min(bounds_.end, pages.end)) return false;
  if (scattered_.empty()) return true;
  return *std::lower_bound(scattered_.begin(), scattered_.end(), pages.begin) < pages.end;
}

bool PageSet::overlaps(const PageSet& other) const {
  if (scattered_.size() > other.scattered_.size()) return other.overlaps(*this);
  if (!other.overlaps(bounds_)) return false;
  const auto isInOther = [&](u64 page) { return other.overlaps(Range{page, page + 1}); };
  return scattered_.empty() || std::any_of(scattered_.begin(), scattered_.end(), isInOther);
}

void ClaimQueue::add(const std::shared_ptr<Operation>& operation, PageSet pages, Access access) {
  const std::lock_guard lock(mutex_);
  operation->noteClaim(*this);
  const auto claim = claims_.insert(claims_.end(), {operation, std::move(pages), access});
  claim->blocker = findBlocker(claim);
  if (claim->blocker != nullptr) operation->holdBack();
}

void ClaimQueue::release(const Operation& operation) {
  std::vector<std::shared_ptr<Operation>> granted;
  {
    const std::lock_guard lock(mutex_);
    claims_.remove_if([&](const Claim& claim) { return claim.operation.get() == &operation; });
    for (auto claim = claims_.begin(); claim != claims_.end(); ++claim) {
      if (claim->blocker != &operation) continue;
      claim->blocker = findBlocker(claim);
      if (claim->blocker == nullptr) granted.push_back(claim->operation);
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

const Operation* ClaimQueue::findBlocker(Position claim) {
  for (auto earlier = std::make_reverse_iterator(claim); earlier != claims_.rend(); ++earlier) {
    const bool bothRead = earlier->access == Access::Read && claim->access == Access::Read;
    if (!bothRead && earlier->operation != claim->operation &&
        earlier->pages.overlaps(claim->pages)) {
      return earlier->operation.get();
    }
  }
  return nullptr;
}

}  // namespace vma

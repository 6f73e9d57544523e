#include "paging/snapshot/snapshot.h"

#include "paging/batch_transfer.h"
#include "paging/range_transfer.h"

namespace vma {
namespace {

/// A write of less than this is logged, which takes no longer than finding it some VRAM.
constexpr u64 kFewestCopiedBytes = 256 * kKiB;
/// A card copies this much in the time that the host takes to log one element.
constexpr u64 kBytesCopiedPerIndex = 32 * kKiB;
/// Copies begin and end at multiples of this, so that a run of writes needs few.
constexpr u64 kCopyGranule = 32 * kMiB;
/// VRAM is taken and given back in pieces of at most this.
constexpr u64 kLongestCopy = kGiB;
constexpr u64 kLogBlock = 4 * kMiB;
/// These bound the RAM for noting what is preserved. What isn't noted may be logged again.
constexpr u64 kMostNotedRuns = 64 * kKiB;
constexpr u64 kMostNotedIndices = 256 * kKiB;

}  // namespace

Snapshot::Snapshot(Storage& storage, Range elements, UndoLog::Room room)
    : storage_(storage),
      lane_(storage.cardsInUse().front()->leaseBackgroundLane()),
      elementBytes_(storage.geometry().elementBytes),
      end_(elements.end),
      next_(elements.begin),
      log_(elements, elementBytes_, std::move(room)) {}

void Snapshot::fail(const Error& error) {
  const std::lock_guard lock(failureMutex_);
  if (!failure_) failure_ = error;
  hasFailed_ = true;
}

void Snapshot::preserve(const ElementSet& elements, ClaimQueue& claims) {
  if (hasFailed_ || elements.bounds().within(unread()).empty()) return;
  const Range copied = worthCopying(elements);
  const auto self = shared_from_this();
  const auto operation = std::make_shared<Operation>();
  operation->addTask({lane_.get(), [self, elements, copied](Workbench& /*bench*/) {
                        const std::lock_guard lock(self->mutex_);
                        self->copyOnCards(copied);
                        for (const Range range : elements.ranges()) {
                          self->logRange(range);
                        }
                        self->logList(elements.indices());
                      }});
  operation->onSettle([self](const std::optional<Error>& failure) {
    if (failure) self->fail(*failure);
  });
  claims.add(operation, copied.empty() ? elements : ElementSet(copied), Access::Read);
  operation->start();
}

OperationPtr Snapshot::planRead(Range elements, Bytes target) {
  require(!isReading_ && elements.begin == next_ && elements.end <= end_, "the next elements");
  const auto self = shared_from_this();
  OperationPtr operation = vma::planRead(storage_, elements, target);
  operation->addStage();
  operation->addTask({lane_.get(), [self, elements, target](Workbench& /*bench*/) {
                        const std::lock_guard lock(self->mutex_);
                        self->restore(elements, target);
                      }});
  operation->onSettle([self](const std::optional<Error>& failure) {
    if (failure) self->fail(*failure);
    self->isReading_ = false;
  });
  isReading_ = true;
  return operation;
}

bool Snapshot::giveBack(const Card& card) {
  const std::lock_guard lock(mutex_);
  const auto copy = std::ranges::find_if(copies_, [&](RangeCopy& it) { return it.isOn(card); });
  if (copy == copies_.end()) return false;
  try {
    logBlocks(copy->elements().within(unread()),
              [&](Range block, Bytes target) { copy->read(block, target); });
  } catch (...) {
    fail(Error::from(std::current_exception()));
  }
  copies_.erase(copy);
  return true;
}

/// A range that includes the unread ones among the elements, or else an empty one. Where a card's
/// memory is the host's, a copy would be RAM without a bound.
Range Snapshot::worthCopying(const ElementSet& elements) const {
  const auto sharesRam = [](const Card* card) { return card->info().sharesRam; };
  if (std::ranges::any_of(storage_.cardsInUse(), sharesRam)) return {};
  u64 written = elements.indices().size();
  for (const Range range : elements.ranges()) {
    written += range.size();
  }
  const Range bounds = elements.bounds();
  const u64 allowed =
      elements.ranges().empty() ? written * kBytesCopiedPerIndex : 2 * written * elementBytes_;
  if (written * elementBytes_ < kFewestCopiedBytes || bounds.size() * elementBytes_ > allowed) {
    return {};
  }
  const u64 granule = divideUp(kCopyGranule, elementBytes_);
  return Range{bounds.begin - bounds.begin % granule, roundUp(bounds.end, granule)}.within(
      unread());
}

void Snapshot::copyOnCards(Range elements) {
  const u64 longest = divideUp(kLongestCopy, elementBytes_);
  for (const Range gap : preserved_.gapsIn(elements.within(unread()))) {
    if (gap.size() * elementBytes_ < kFewestCopiedBytes) continue;
    for (u64 begin = gap.begin; begin < gap.end && !hasFailed_; begin += longest) {
      const Range piece{begin, std::min(begin + longest, gap.end)};
      try {
        copies_.emplace_back(storage_, piece);
      } catch (const Error& error) {
        if (error.code() == Code::OutOfMemory) return;
        throw;
      }
      preserved_.add(piece);
    }
  }
}

void Snapshot::logRange(Range elements) {
  for (const Range gap : preserved_.gapsIn(elements.within(unread()))) {
    logBlocks(gap,
              [&](Range block, Bytes target) { vma::planRead(storage_, block, target)->run(); });
    if (preserved_.size() < kMostNotedRuns) preserved_.add(gap);
  }
}

void Snapshot::logList(std::span<const u64> indices) {
  const Range wanted = unread();
  const u64 longest = divideUp(kLogBlock, elementBytes_ + sizeof(u64));
  std::vector<u64> block;
  std::vector<std::byte> values;
  for (auto next = indices.begin(); next != indices.end() && !hasFailed_;) {
    for (block.clear(); next != indices.end() && block.size() < longest; ++next) {
      if (!wanted.contains(*next) || preserved_.contains(*next) || listed_.contains(*next))
        continue;
      block.push_back(*next);
      if (listed_.size() < kMostNotedIndices) listed_.insert(*next);
    }
    values.resize(block.size() * elementBytes_);
    const auto batch = std::make_shared<IndexBatch>(storage_, std::span<const u64>(block));
    planGather(storage_, batch, values)->run();
    for (u64 n = 0; n < block.size(); ++n) {
      log_.add(block[n], std::span(values).subspan(n * elementBytes_, elementBytes_));
    }
  }
}

template <typename Read>
void Snapshot::logBlocks(Range elements, Read read) {
  const u64 longest = divideUp(kLogBlock, elementBytes_);
  std::vector<std::byte> values;
  for (u64 begin = elements.begin; begin < elements.end && !hasFailed_; begin += longest) {
    const Range block{begin, std::min(begin + longest, elements.end)};
    values.resize(block.size() * elementBytes_);
    read(block, values);
    log_.add(begin, values);
  }
}

void Snapshot::restore(Range elements, Bytes target) {
  if (const std::lock_guard lock(failureMutex_); failure_) throw Error(*failure_);
  for (RangeCopy& copy : copies_) {
    const Range both = copy.elements().within(elements);
    if (both.empty()) continue;
    const u64 offset = (both.begin - elements.begin) * elementBytes_;
    copy.read(both, target.subspan(offset, both.size() * elementBytes_));
  }
  log_.restore(elements.begin, target);
  next_ = elements.end;
  copies_.remove_if([&](const RangeCopy& copy) { return copy.elements().end <= elements.end; });
}

void Snapshots::add(const std::shared_ptr<Snapshot>& snapshot) {
  std::erase_if(snapshots_, [](const auto& known) { return known.expired(); });
  snapshots_.push_back(snapshot);
}

void Snapshots::preserve(const ElementSet& elements) {
  for (const std::weak_ptr<Snapshot>& known : snapshots_) {
    const std::shared_ptr<Snapshot> snapshot = known.lock();
    try {
      if (snapshot) snapshot->preserve(elements, claims_);
    } catch (...) {
      snapshot->fail(Error::from(std::current_exception()));
    }
  }
}

}  // namespace vma

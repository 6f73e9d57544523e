#include "paging/page_cache.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/platform.h"
#include "paging/page_transfer.h"

namespace vma {
namespace {

constexpr u64 kMostCooling = 512;
/// The first page of a transfer is usable only when its last has arrived.
constexpr u64 kLongestTransfer = 4 * kMiB;

u64 coolingTargetOf(u64 frames, u64 pages) {
  return frames >= pages ? 0 : std::min(frames / 4, kMostCooling);
}

}  // namespace

PageCache::PageCache(Storage& storage, const CacheMemory& memory, ClaimQueue& claims,
                     BriefMutex& mutex)
    : storage_(storage),
      claims_(claims),
      mutex_(mutex),
      memory_(memory.frames),
      table_(memory, storage.geometry().pageBytes()),
      coolingTarget_(coolingTargetOf(table_.frameCount(), storage.geometry().pageCount())) {}

// The memory itself lasts until JavaScript collects it, which may take long.
PageCache::~PageCache() {
  if (!pin_) return;
  pin_.reset();
  platform::discardMemory(memory_);
}

PageCache::Offer PageCache::find(u64 page) const {
  const auto entry = frameOfPage_.find(page);
  if (entry == frameOfPage_.end()) return {};
  const Slot& slot = slots_[entry->second];
  return slot.transfer ? Offer{std::nullopt, slot.transfer} : Offer{entry->second, nullptr};
}

FrameTable::Guard PageCache::publish(Frame frame) {
  Slot& slot = slots_[frame];
  slot.state = State::Resident;
  slot.cooling = false;
  return table_.publish(frame, slot.page);
}

PageCache::Offer PageCache::findRoom() {
  if (!pin_) open();
  // In batches, so that neighbouring dirty pages share a copy and the engine wakes less often.
  if (free_.size() + cooling_.size() + coolingTarget_ / 4 <= coolingTarget_) coolMore();

  while (free_.empty()) {
    if (cooling_.empty()) coolMore();
    if (cooling_.empty()) return {std::nullopt, anyTransfer()};
    const Frame frame = cooling_.front();
    Slot& slot = slots_[frame];
    if (slot.cooling && slot.transfer) return {std::nullopt, slot.transfer};
    cooling_.pop_front();
    // One that is still dirty could not be written. It gets another try when CLOCK comes round.
    if (std::exchange(slot.cooling, false) && !slot.dirty) {
      release(frame);
      ++evictions_;
    }
  }
  return {free_.back(), nullptr};
}

OperationPtr PageCache::fetchInto(Frame frame, u64 page) {
  occupy(frame, page, State::Fetching);
  return claimTransfer({&frame, 1});
}

void PageCache::assign(Frame frame, u64 page) {
  occupy(frame, page, State::Parked);
}

void PageCache::fetchAhead(std::span<const u64> pages) {
  std::vector<Frame> frames;
  for (const u64 page : pages) {
    if (frameOfPage_.contains(page)) continue;
    const std::optional<Frame> frame = findRoom().frame;
    if (!frame) break;
    occupy(*frame, page, State::Fetching);
    frames.push_back(*frame);
  }
  startTransfers(std::move(frames));
}

std::vector<Frame> PageCache::framesWithin(Range pages) const {
  std::vector<Frame> frames;
  if (pages.size() <= frameOfPage_.size()) {
    for (u64 page = pages.begin; page < pages.end; ++page) {
      addFrameOf(page, frames);
    }
    return frames;
  }
  for (const auto& [page, frame] : frameOfPage_) {
    if (pages.contains(page)) frames.push_back(frame);
  }
  return frames;
}

void PageCache::addFrameOf(u64 page, std::vector<Frame>& frames) const {
  const auto entry = frameOfPage_.find(page);
  if (entry != frameOfPage_.end()) frames.push_back(entry->second);
}

// A dirty page is written back even where the operation overwrites all of it, since that may fail.
void PageCache::standAside(std::span<const Frame> frames, const OperationPtr& operation,
                           Access access) {
  const bool writes = access == Access::Write;
  std::vector<Frame> toWrite;
  for (const Frame frame : frames) {
    Slot& slot = slots_[frame];
    if (slot.state == State::Resident && (writes || slot.dirty || table_.isDirty(frame))) {
      park(frame);
    }
    if (slot.state == State::Parked && slot.dirty) {
      slot.state = State::WritingBack;
      toWrite.push_back(frame);
    }
    const bool isListed = !slot.dependents.empty() && slot.dependents.back() == operation;
    if (slot.state == State::WritingBack && !isListed) slot.dependents.push_back(operation);
    if (writes && slot.state == State::Parked) release(frame);
    if (writes && slot.state != State::Free) slot.doomed = true;
  }
  startTransfers(std::move(toWrite));
}

void PageCache::open() {
  slots_.resize(table_.frameCount());
  free_.resize(slots_.size());
  std::iota(free_.rbegin(), free_.rend(), 0);
  pin_ = PinnedRegion::pin(storage_.cardsInUse(), memory_);
}

void PageCache::occupy(Frame frame, u64 page, State state) {
  frameOfPage_.emplace(page, frame);
  free_.pop_back();
  slots_[frame].page = page;
  slots_[frame].state = state;
  table_.markReferenced(frame);
}

void PageCache::release(Frame frame) {
  frameOfPage_.erase(slots_[frame].page);
  slots_[frame] = {};
  free_.push_back(frame);
}

void PageCache::park(Frame frame) {
  Slot& slot = slots_[frame];
  if (table_.withdraw(frame)) slot.dirty = true;
  slot.state = State::Parked;
}

void PageCache::coolMore() {
  const u64 wanted = std::max<u64>(coolingTarget_, 1);
  std::vector<Frame> toWrite;
  while (free_.size() + cooling_.size() < wanted) {
    const std::optional<Frame> victim = pickVictim();
    if (!victim) break;
    Slot& slot = slots_[*victim];
    if (slot.state == State::Resident) park(*victim);
    if (slot.state == State::Parked && slot.dirty) {
      slot.state = State::WritingBack;
      toWrite.push_back(*victim);
    }
    slot.cooling = true;
    cooling_.push_back(*victim);
  }
  startTransfers(std::move(toWrite));
}

// Marks count for one round only, since other threads' hits could renew them for ever.
std::optional<Frame> PageCache::pickVictim() {
  for (u64 step = 0; step < 2 * slots_.size(); ++step) {
    const Frame frame = hand_;
    hand_ = frame + 1 == slots_.size() ? 0 : frame + 1;
    const Slot& slot = slots_[frame];
    if (slot.cooling || slot.state == State::Free || slot.state == State::Fetching) continue;
    if (!table_.takeReferenced(frame) || step >= slots_.size()) return frame;
  }
  return std::nullopt;
}

OperationPtr PageCache::anyTransfer() const {
  for (const Slot& slot : slots_) {
    if (slot.transfer) return slot.transfer;
  }
  return nullptr;
}

void PageCache::startTransfers(std::vector<Frame> frames) {
  const auto shardOf = [this](Frame frame) { return storage_.shardOfPage(pageOf(frame)).number(); };
  std::sort(frames.begin(), frames.end(),
            [&](Frame a, Frame b) { return std::pair(shardOf(a), a) < std::pair(shardOf(b), b); });
  const u64 mostPages = std::max<u64>(kLongestTransfer / storage_.geometry().pageBytes(), 1);
  for (u64 begin = 0; begin < frames.size();) {
    u64 end = begin + 1;
    while (end < frames.size() && end - begin < mostPages &&
           shardOf(frames[end]) == shardOf(frames[begin])) {
      ++end;
    }
    claimTransfer(std::span(frames).subspan(begin, end - begin))->start();
    begin = end;
  }
}

OperationPtr PageCache::claimTransfer(std::span<const Frame> frames) {
  std::vector<PageMove> moves;
  std::vector<u64> pages;
  for (const Frame frame : frames) {
    moves.push_back({pageOf(frame), frame});
    pages.push_back(pageOf(frame));
  }
  std::sort(pages.begin(), pages.end());
  const bool fetches = slots_[frames.front()].state == State::Fetching;
  Shard& shard = storage_.shardOfPage(pages.front());
  const Direction direction = fetches ? Direction::Fetch : Direction::WriteBack;
  OperationPtr transfer = planPageMoves(storage_, shard, direction, moves, memory_.data());
  transfer->onSettle([this, frames = std::vector(frames.begin(), frames.end())](auto& failure) {
    const std::lock_guard lock(mutex_);
    for (const Frame frame : frames) {
      endTransfer(frame, failure);
    }
  });
  for (const Frame frame : frames) {
    slots_[frame].transfer = transfer;
  }
  claims_.add(transfer, PageSet(std::move(pages)), fetches ? Access::Read : Access::Write);
  return transfer;
}

void PageCache::endTransfer(Frame frame, const std::optional<Error>& failure) {
  Slot& slot = slots_[frame];
  const bool wasWriting = std::exchange(slot.state, State::Parked) == State::WritingBack;
  const std::vector<OperationPtr> dependents = std::exchange(slot.dependents, {});
  slot.transfer = nullptr;
  if (failure && wasWriting) {
    // Whatever doomed the frame fails with it, so the frame stays the page's newest copy.
    for (const OperationPtr& dependent : dependents) {
      dependent->fail(*failure);
    }
    slot.doomed = false;
    return;
  }
  slot.dirty = false;
  if (failure || slot.doomed) release(frame);
}

}  // namespace vma

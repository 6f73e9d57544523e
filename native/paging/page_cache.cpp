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
                     Snapshots& snapshots, BriefMutex& mutex)
    : storage_(storage),
      claims_(claims),
      snapshots_(snapshots),
      mutex_(mutex),
      memory_(memory.frames),
      table_(memory, storage.geometry().pageBytes()),
      index_(table_.frameCount(), storage.geometry().pageCount()),
      coolingTarget_(coolingTargetOf(table_.frameCount(), storage.geometry().pageCount())) {}

// The memory itself lasts until JavaScript collects it, which may take long.
PageCache::~PageCache() {
  if (!pin_) return;
  pin_.reset();
  platform::discardMemory(memory_);
}

PageCache::Offer PageCache::find(u64 page) const {
  const std::optional<Frame> frame = index_.find(page);
  if (!frame) return {};
  const Entry& entry = entries_[*frame];
  return entry.transfer ? Offer{std::nullopt, entry.transfer} : Offer{frame, nullptr};
}

FrameTable::Guard PageCache::publish(Frame frame) {
  Entry& entry = entries_[frame];
  entry.state = State::Resident;
  entry.cooling = false;
  return table_.publish(frame, entry.page);
}

PageCache::Offer PageCache::findRoom() {
  if (!pin_) open();
  // In batches, so that neighbouring dirty pages share a copy and the engine wakes less often.
  if (free_.size() + cooling_.size() + coolingTarget_ / 4 <= coolingTarget_) coolMore();

  while (free_.empty()) {
    if (cooling_.empty()) coolMore();
    if (cooling_.empty()) return {std::nullopt, anyTransfer()};
    const Frame frame = cooling_.front();
    Entry& entry = entries_[frame];
    if (entry.cooling && entry.transfer) return {std::nullopt, entry.transfer};
    cooling_.pop_front();
    // One that is still dirty could not be written. It gets another try when CLOCK comes round.
    if (std::exchange(entry.cooling, false) && !entry.dirty) {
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
    if (index_.find(page)) continue;
    const std::optional<Frame> frame = findRoom().frame;
    if (!frame) break;
    occupy(*frame, page, State::Fetching);
    frames.push_back(*frame);
  }
  startTransfers(std::move(frames));
}

bool PageCache::isNewerThanCard(Frame frame) const {
  const Entry& entry = entries_[frame];
  if (entry.dirty) return !entry.doomed;
  return entry.state == State::Resident && table_.isDirty(frame);
}

bool PageCache::hasAnyDirty() const {
  for (Frame frame = 0; frame < entries_.size(); ++frame) {
    if (entries_[frame].dirty || isNewerThanCard(frame)) return true;
  }
  return false;
}

bool PageCache::absorbsWrites(Frame frame) {
  const Entry& entry = entries_[frame];
  if (entry.state == State::Resident && !isNewerThanCard(frame)) park(frame);
  return entry.state != State::WritingBack && isNewerThanCard(frame);
}

void PageCache::stopHits(std::span<const Frame> frames) {
  for (const Frame frame : frames) {
    if (isResident(frame)) park(frame);
  }
}

// A dirty page is written back even where the operation overwrites all of it, since that may fail.
void PageCache::yieldTo(std::span<const Frame> frames, const OperationPtr& operation,
                        Access access) {
  const bool writes = access == Access::Write;
  std::vector<Frame> toWrite;
  for (const Frame frame : frames) {
    Entry& entry = entries_[frame];
    if (entry.state == State::Resident && (writes || entry.dirty || table_.isDirty(frame))) {
      park(frame);
    }
    if (entry.state == State::Parked && entry.dirty) {
      entry.state = State::WritingBack;
      toWrite.push_back(frame);
    }
    const bool isListed = !entry.dependents.empty() && entry.dependents.back() == operation;
    if (entry.state == State::WritingBack && !isListed) entry.dependents.push_back(operation);
    if (writes && entry.state == State::Parked) release(frame);
    if (writes && entry.state != State::Free) entry.doomed = true;
  }
  startTransfers(std::move(toWrite));
}

void PageCache::open() {
  entries_.resize(table_.frameCount());
  free_.resize(entries_.size());
  std::iota(free_.rbegin(), free_.rend(), 0);
  pin_ = PinnedRegion::pin(storage_.cardsInUse(), memory_);
}

void PageCache::occupy(Frame frame, u64 page, State state) {
  index_.add(page, frame);
  free_.pop_back();
  entries_[frame].page = page;
  entries_[frame].state = state;
  table_.markReferenced(frame);
}

void PageCache::release(Frame frame) {
  index_.remove(entries_[frame].page);
  entries_[frame] = {};
  free_.push_back(frame);
}

void PageCache::park(Frame frame) {
  Entry& entry = entries_[frame];
  if (table_.withdraw(frame)) entry.dirty = true;
  entry.state = State::Parked;
}

void PageCache::coolMore() {
  const u64 wanted = std::max<u64>(coolingTarget_, 1);
  std::vector<Frame> toWrite;
  while (free_.size() + cooling_.size() < wanted) {
    const std::optional<Frame> victim = pickVictim();
    if (!victim) break;
    Entry& entry = entries_[*victim];
    if (entry.state == State::Resident) park(*victim);
    if (entry.state == State::Parked && entry.dirty) {
      entry.state = State::WritingBack;
      toWrite.push_back(*victim);
    }
    entry.cooling = true;
    cooling_.push_back(*victim);
  }
  startTransfers(std::move(toWrite));
}

// Marks count for one round only, since other threads' hits could renew them for ever.
std::optional<Frame> PageCache::pickVictim() {
  for (u64 step = 0; step < 2 * entries_.size(); ++step) {
    const Frame frame = hand_;
    hand_ = frame + 1 == entries_.size() ? 0 : frame + 1;
    const Entry& entry = entries_[frame];
    if (entry.cooling || entry.state == State::Free || entry.state == State::Fetching) continue;
    if (!table_.takeReferenced(frame) || step >= entries_.size()) return frame;
  }
  return std::nullopt;
}

OperationPtr PageCache::anyTransfer() const {
  for (const Entry& entry : entries_) {
    if (entry.transfer) return entry.transfer;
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
  std::vector<Range> ranges;
  for (const Frame frame : frames) {
    moves.push_back({pageOf(frame), frame});
    ranges.push_back(storage_.geometry().elementsOf(pageOf(frame)));
  }
  std::ranges::sort(ranges, {}, &Range::begin);
  const bool fetches = entries_[frames.front()].state == State::Fetching;
  Shard& shard = storage_.shardOfPage(moves.front().page);
  const Direction direction = fetches ? Direction::Fetch : Direction::WriteBack;
  OperationPtr transfer = planPageMoves(storage_, shard, direction, moves, memory_.data());
  transfer->onSettle([this, frames = std::vector(frames.begin(), frames.end())](auto& failure) {
    const std::lock_guard lock(mutex_);
    for (const Frame frame : frames) {
      endTransfer(frame, failure);
    }
  });
  for (const Frame frame : frames) {
    entries_[frame].transfer = transfer;
  }
  ElementSet elements(std::move(ranges));
  if (!fetches) snapshots_.preserve(elements);
  claims_.add(transfer, std::move(elements), fetches ? Access::Read : Access::Write);
  return transfer;
}

void PageCache::endTransfer(Frame frame, const std::optional<Error>& failure) {
  Entry& entry = entries_[frame];
  const bool wasWriting = std::exchange(entry.state, State::Parked) == State::WritingBack;
  const std::vector<OperationPtr> dependents = std::exchange(entry.dependents, {});
  entry.transfer = nullptr;
  if (failure && wasWriting) {
    // Whatever doomed the frame fails with it, so the frame stays the page's newest copy.
    for (const OperationPtr& dependent : dependents) {
      dependent->fail(*failure);
    }
    entry.doomed = false;
    return;
  }
  entry.dirty = false;
  if (failure || entry.doomed) release(frame);
}

}  // namespace vma

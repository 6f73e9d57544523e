#include "paging/frame_table.h"

#include <bit>
#include <limits>
#include <thread>
#include <utility>

#include "base/error.h"

namespace vma {

/// A cache line for each frame, so that threads on different pages never share one.
struct FrameTable::Record {
  std::atomic<u32> lock;
  /// The version before the lock was taken, or the one about to replace it.
  std::atomic<u32> version;
  std::atomic<u32> referenced;
  /// A hit that writes sets both kDirty and kReferenced here, which spares it a store.
  std::atomic<u32> dirty;
  /// The page as JavaScript compares it: -1 where there is none, or its number is too large.
  std::atomic<std::int32_t> shortTag;
  std::atomic<u64> tag;
  std::byte unused[32];

  void setTag(u64 page) {
    constexpr u64 kLargestShortTag = std::numeric_limits<std::int32_t>::max();
    tag.store(page, std::memory_order_relaxed);
    shortTag.store(page <= kLargestShortTag ? static_cast<std::int32_t>(page) : -1,
                   std::memory_order_relaxed);
  }
};

namespace {

constexpr u64 kMostFrames = u64{1} << 20;
constexpr u32 kFibonacci = 0x9E3779B1;
constexpr u64 kNoPage = std::numeric_limits<u64>::max();
constexpr u32 kDirty = 1;
constexpr u32 kReferenced = 2;
constexpr auto kRelaxed = std::memory_order_relaxed;

constexpr u32 lockedBy(u32 owner) {
  return owner << 1 | 1;
}

u32 countFrames(const CacheMemory& memory, u64 pageBytes) {
  const u64 count = memory.frames.size() / pageBytes;
  require(count >= 1 && count <= kMostFrames, "from 1 to 2^20 frames");
  return static_cast<u32>(count);
}

std::atomic<u32>& atomicAt(u32* words, u32 index) {
  return reinterpret_cast<std::atomic<u32>*>(words)[index];
}

}  // namespace

// A lock is held for one copy, but its owner may have lost its core.
FrameTable::Guard::Guard(Record& record, std::byte* bytes) : record_(&record), bytes_(bytes) {
  for (;;) {
    u32 word = record.lock.load(kRelaxed);
    if (word % 2 == 0 && record.lock.compare_exchange_weak(word, lockedBy(0))) return;
    std::this_thread::yield();
  }
}

FrameTable::Guard::Guard(Guard&& other) noexcept
    : record_(std::exchange(other.record_, nullptr)), bytes_(other.bytes_) {}

FrameTable::Guard::~Guard() {
  if (record_ == nullptr) return;
  const u32 next = record_->version.load(kRelaxed) + 2;
  record_->version.store(next, kRelaxed);
  record_->lock.store(next, std::memory_order_release);
}

bool FrameTable::Guard::holds(u64 page) const {
  return record_->tag.load(kRelaxed) == page;
}

void FrameTable::Guard::markDirty() const {
  record_->dirty.store(kDirty, kRelaxed);
}

FrameTable::FrameTable(const CacheMemory& memory, u64 pageBytes)
    : frames_(memory.frames.data()),
      pageBytes_(pageBytes),
      frameCount_(countFrames(memory, pageBytes)),
      records_(reinterpret_cast<Record*>(memory.table.data())) {
  static_assert(sizeof(Record) == kRecordBytes && std::atomic<u64>::is_always_lock_free);
  const u64 recordBytes = frameCount_ * kRecordBytes;
  require(memory.table.size() > recordBytes, "a record for each frame");
  require(reinterpret_cast<std::uintptr_t>(records_) % alignof(Record) == 0, "an aligned table");
  const u64 hints = (memory.table.size() - recordBytes) / sizeof(u32);
  require(hints >= 2 && hints <= u64{1} << 31 && std::has_single_bit(hints), "2^n hints");
  hints_ = reinterpret_cast<u32*>(memory.table.data() + recordBytes);
  hashShift_ = 32 - std::countr_zero(hints);
  // The zeroed hints lead here. No other record is reached before it has been published.
  recordOf(0).setTag(kNoPage);
}

std::optional<FrameTable::Guard> FrameTable::lockPage(u64 page) {
  for (const u32 hint : {hintOf(page), hintOf(page) ^ 1}) {
    const Frame frame = frameAt(hint);
    if (recordOf(frame).tag.load(kRelaxed) != page) continue;
    Guard guard = lock(frame);
    if (!guard.holds(page)) break;
    markReferenced(frame);
    return guard;
  }
  return std::nullopt;
}

void FrameTable::recover(u32 owner) {
  for (Frame frame = 0; frame < frameCount_; ++frame) {
    Record& record = recordOf(frame);
    if (record.lock.load() != lockedBy(owner)) continue;
    record.lock.store(record.version += 2);
  }
}

FrameTable::Guard FrameTable::publish(Frame frame, u64 page) {
  u32 hint = hintOf(page);
  if (isInUse(hint) && !isInUse(hint ^ 1)) hint ^= 1;
  Guard guard = lock(frame);
  guard.record_->setTag(page);
  markReferenced(frame);
  atomicAt(hints_, hint).store(frame, kRelaxed);
  return guard;
}

bool FrameTable::withdraw(Frame frame) {
  const Guard guard = lock(frame);
  guard.record_->setTag(kNoPage);
  return guard.record_->dirty.exchange(0, kRelaxed) != 0;
}

bool FrameTable::isDirty(Frame frame) const {
  return recordOf(frame).dirty.load() != 0;
}

void FrameTable::markReferenced(Frame frame) {
  recordOf(frame).referenced.store(1, kRelaxed);
}

bool FrameTable::takeReferenced(Frame frame) {
  Record& record = recordOf(frame);
  const bool wasRead = record.referenced.load(kRelaxed) != 0;
  const bool wasWritten = (record.dirty.load(kRelaxed) & kReferenced) != 0;
  if (wasRead) record.referenced.store(0, kRelaxed);
  if (wasWritten) record.dirty.fetch_and(kDirty, kRelaxed);
  return wasRead || wasWritten;
}

FrameTable::Record& FrameTable::recordOf(Frame frame) const {
  return records_[frame];
}

u32 FrameTable::hintOf(u64 page) const {
  return static_cast<u32>(page) * kFibonacci >> hashShift_;
}

// JavaScript can write to the table, so nothing read from it is trusted as an index.
Frame FrameTable::frameAt(u32 hint) const {
  const Frame frame = atomicAt(hints_, hint).load(kRelaxed);
  return frame < frameCount_ ? frame : 0;
}

bool FrameTable::isInUse(u32 hint) const {
  const u64 tag = recordOf(frameAt(hint)).tag.load(kRelaxed);
  return tag != kNoPage && (hintOf(tag) | 1) == (hint | 1);
}

}  // namespace vma

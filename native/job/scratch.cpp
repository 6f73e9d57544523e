#include "job/scratch.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <map>

#include "engine/budget.h"
#include "engine/operation.h"

namespace vma::job {
namespace {

/// Kernels may load and zero whole vectors at a buffer's end.
constexpr u64 kPadding = 16;
constexpr u64 kSmallestPooledBuffer = 4 * kKiB;
constexpr u64 kMostPooledBuffers = 64;

u64 mostPooledBytes(const Card& card) {
  return std::min(128 * kMiB, card.info().memoryBytes / 64);
}

/// Pooled buffers come in powers of two, so that one job's suit the next.
u64 pooledSize(u64 bytes) {
  return std::bit_ceil(std::max(bytes, kSmallestPooledBuffer));
}

/// Each card's idle buffers.
class Pool {
 public:
  std::unique_ptr<Buffer> take(Card& card, u64 size) {
    std::unique_lock lock(mutex_);
    Idle& idle = idle_[&card];
    const auto found = std::ranges::find(idle.newestFirst, size, &Buffer::size);
    if (found == idle.newestFirst.end()) {
      lock.unlock();
      return card.device()->allocate(size);
    }
    std::unique_ptr<Buffer> buffer = std::move(*found);
    idle.newestFirst.erase(found);
    idle.bytes -= size;
    return buffer;
  }

  void giveBack(const Card& card, std::unique_ptr<Buffer> buffer) {
    const std::lock_guard lock(mutex_);
    Idle& idle = idle_[&card];
    idle.bytes += buffer->size();
    idle.newestFirst.push_front(std::move(buffer));
    while (idle.bytes > mostPooledBytes(card) || idle.newestFirst.size() > kMostPooledBuffers) {
      idle.bytes -= idle.newestFirst.back()->size();
      idle.newestFirst.pop_back();
    }
  }

 private:
  struct Idle {
    std::deque<std::unique_ptr<Buffer>> newestFirst;
    u64 bytes = 0;
  };

  std::mutex mutex_;
  std::map<const Card*, Idle> idle_;
};

}  // namespace

void Scratch::plan(Card& card, u64 bytes) {
  entries_.push_back({&card, bytes == 0, roundUp(bytes, kPadding), nullptr, nullptr});
}

void Scratch::take() {
  const std::lock_guard lock(mutex_);
  if (isTaken_) return;
  takeEntries(entries_);
  isTaken_ = true;
}

void Scratch::takeLate(u64 number, u64 bytes) {
  require(number < entries_.size() && entries_[number].bytes == 0, "a buffer without a size");
  entries_[number].bytes = roundUp(std::max<u64>(bytes, 1), kPadding);
  takeEntries({&entries_[number], 1});
}

Buffer* Scratch::find(const Card& card, u64 number) const {
  if (number >= entries_.size() || entries_[number].card != &card) return nullptr;
  const Entry& entry = entries_[number];
  return entry.pooled ? entry.pooled.get() : entry.admitted.get();
}

void Scratch::release(Reuse reuse) {
  for (Entry& entry : entries_) {
    if (entry.pooled && reuse == Reuse::Yes) {
      immortal<Pool>().giveBack(*entry.card, std::move(entry.pooled));
    }
    entry.pooled.reset();
    entry.admitted.reset();
    if (entry.isLate) entry.bytes = 0;
  }
  isTaken_ = false;
}

void Scratch::takeEntries(std::span<Entry> entries) {
  std::map<const Card*, u64> totals;
  const bool fitsPool = std::ranges::all_of(entries, [&](const Entry& entry) {
    return (totals[entry.card] += pooledSize(entry.bytes)) <= mostPooledBytes(*entry.card);
  });
  if (!fitsPool) {
    admit(entries);
    return;
  }
  for (Entry& entry : entries) {
    if (entry.bytes > 0) entry.pooled = immortal<Pool>().take(*entry.card, pooledSize(entry.bytes));
  }
}

// Touching a buffer makes the driver commit it, so that a lack of VRAM shows now.
void Scratch::admit(std::span<Entry> entries) {
  std::vector<Demand> demands;
  for (const Entry& entry : entries) {
    demands.push_back({entry.card, entry.bytes});
  }
  const Admission admission(demands, purpose);
  for (Entry& entry : entries) {
    if (entry.bytes == 0) continue;
    entry.admitted = entry.card->allocate(entry.bytes);
    runOn(entry.card->upload(),
          [&](Workbench& bench) { bench.stream().zero(*entry.admitted, kPadding); });
  }
}

}  // namespace vma::job

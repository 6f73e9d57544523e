#include "compute/scratch.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <map>
#include <mutex>

#include "compute/desk.h"
#include "engine/budget.h"

namespace vma::compute {
namespace {

constexpr u64 kSmallestBuffer = 4 * kKiB;
constexpr u64 kMostKeptBuffers = 64;

u64 mostKeptBytes(const Card& card) {
  return std::min(128 * kMiB, card.info().memoryBytes / 64);
}

/// Kept buffers come in powers of two, so that one job's suit the next.
u64 keptSize(u64 bytes) {
  return std::bit_ceil(std::max(bytes, kSmallestBuffer));
}

/// Commands may still be using a buffer that comes back. The next job's follow them in one queue.
class Shelves {
 public:
  std::unique_ptr<Buffer> take(Card& card, u64 size) {
    std::unique_lock lock(mutex_);
    Shelf& shelf = shelves_[&card];
    const auto found = std::ranges::find(shelf.newestFirst, size, &Kept::size);
    if (found == shelf.newestFirst.end()) {
      lock.unlock();
      return card.device()->allocate(size);
    }
    std::unique_ptr<Buffer> buffer = std::move(found->buffer);
    shelf.newestFirst.erase(found);
    shelf.bytes -= size;
    return buffer;
  }

  void giveBack(const Card& card, u64 size, std::unique_ptr<Buffer> buffer) {
    const std::lock_guard lock(mutex_);
    Shelf& shelf = shelves_[&card];
    shelf.newestFirst.push_front({size, std::move(buffer)});
    shelf.bytes += size;
    while (shelf.bytes > mostKeptBytes(card) || shelf.newestFirst.size() > kMostKeptBuffers) {
      shelf.bytes -= shelf.newestFirst.back().size;
      shelf.newestFirst.pop_back();
    }
  }

 private:
  struct Kept {
    u64 size;
    std::unique_ptr<Buffer> buffer;
  };
  struct Shelf {
    std::deque<Kept> newestFirst;
    u64 bytes = 0;
  };

  std::mutex mutex_;
  std::map<const Card*, Shelf> shelves_;
};

}  // namespace

// After a failure nothing is kept: the buffer may be one that the driver could not back.
Scratch::~Scratch() {
  if (std::uncaught_exceptions() > 0) return;
  for (Entry& entry : entries_) {
    if (!entry.kept) continue;
    immortal<Shelves>().giveBack(*entry.card, keptSize(entry.bytes), std::move(entry.kept));
  }
}

Scratch::Ticket Scratch::plan(Card& card, u64 bytes) {
  entries_.push_back({&card, roundUp(std::max<u64>(bytes, 1), sizeof(Slot)), nullptr, nullptr});
  return entries_.size() - 1;
}

void Scratch::take(const std::string& purpose) {
  if (!isSmall()) {
    admit(purpose);
    return;
  }
  for (Entry& entry : entries_) {
    entry.kept = immortal<Shelves>().take(*entry.card, keptSize(entry.bytes));
  }
}

Buffer& Scratch::operator[](Ticket ticket) const {
  const Entry& entry = entries_[ticket];
  return entry.kept ? *entry.kept : *entry.admitted;
}

bool Scratch::isSmall() const {
  std::map<const Card*, u64> totals;
  return std::ranges::all_of(entries_, [&](const Entry& entry) {
    return (totals[entry.card] += keptSize(entry.bytes)) <= mostKeptBytes(*entry.card);
  });
}

// Touching a buffer makes the driver commit it, so that a lack of VRAM shows now.
void Scratch::admit(const std::string& purpose) {
  std::vector<Demand> demands;
  demands.reserve(entries_.size());
  for (const Entry& entry : entries_) {
    demands.push_back({entry.card, entry.bytes});
  }
  const Admission admission(demands, purpose);
  for (Entry& entry : entries_) {
    entry.admitted = entry.card->allocate(entry.bytes);
    Desk desk(*entry.card);
    desk.stream().zero(*entry.admitted, sizeof(Slot));
    desk.finish();
  }
}

}  // namespace vma::compute

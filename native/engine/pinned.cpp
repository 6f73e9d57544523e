#include "engine/pinned.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/error.h"

namespace vma {
namespace {

struct Directory {
  struct Entry {
    const std::byte* end;
    std::weak_ptr<PinnedRegion> region;
  };
  std::mutex mutex;
  std::map<const std::byte*, Entry> byStart;
};

std::unique_ptr<Pin> pinWithAny(std::vector<Card*> cards, Bytes memory) {
  require(!cards.empty() && !memory.empty(), "a card and some memory to pin");
  std::stable_sort(cards.begin(), cards.end(),
                   [](const Card* a, const Card* b) { return a->info().kind < b->info().kind; });
  for (u64 attempt = 0;; ++attempt) {
    try {
      return cards[attempt]->device()->pin(memory);
    } catch (const Error&) {
      if (attempt + 1 == cards.size()) throw;
    }
  }
}

}  // namespace

std::shared_ptr<PinnedRegion> PinnedRegion::pin(std::span<Card* const> cards, Bytes memory) {
  auto region =
      std::make_shared<PinnedRegion>(memory, pinWithAny({cards.begin(), cards.end()}, memory));
  if (!region->pin_) return region;
  auto& directory = immortal<Directory>();
  const std::lock_guard lock(directory.mutex);
  directory.byStart[memory.data()] = {memory.data() + memory.size(), region};
  return region;
}

std::shared_ptr<PinnedRegion> PinnedRegion::find(ConstBytes memory) {
  auto& directory = immortal<Directory>();
  const std::lock_guard lock(directory.mutex);
  const auto next = directory.byStart.upper_bound(memory.data());
  if (next == directory.byStart.begin()) return nullptr;
  const Directory::Entry& entry = std::prev(next)->second;
  return memory.data() + memory.size() <= entry.end ? entry.region.lock() : nullptr;
}

PinnedRegion::~PinnedRegion() {
  auto& directory = immortal<Directory>();
  const std::lock_guard lock(directory.mutex);
  directory.byStart.erase(memory_.data());
}

}  // namespace vma

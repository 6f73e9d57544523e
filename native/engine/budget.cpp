#include "engine/budget.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/error.h"

namespace vma {
namespace {

struct Ledger {
  std::mutex mutex;
  std::map<Card*, u64> promised;
  std::vector<std::weak_ptr<Borrower>> borrowers;
};

std::vector<Demand> sumByCard(std::span<const Demand> demands) {
  std::vector<Demand> sums;
  for (const Demand& demand : demands) {
    if (demand.bytes == 0) continue;
    const auto known = std::find_if(sums.begin(), sums.end(),
                                    [&](const Demand& sum) { return sum.card == demand.card; });
    if (known == sums.end()) {
      sums.push_back(demand);
    } else {
      known->bytes += demand.bytes;
    }
  }
  return sums;
}

bool askBorrowers(const Card& card) {
  auto& ledger = immortal<Ledger>();
  std::unique_lock lock(ledger.mutex);
  const std::vector<std::weak_ptr<Borrower>> borrowers = ledger.borrowers;
  lock.unlock();
  return std::ranges::any_of(borrowers, [&](const std::weak_ptr<Borrower>& enrolled) {
    const std::shared_ptr<Borrower> borrower = enrolled.lock();
    return borrower && borrower->giveBack(card);
  });
}

Error outOfMemory(const std::string& purpose, const std::string& report) {
  return {Code::OutOfMemory, purpose + " doesn't fit on its cards:" + report};
}

}  // namespace

void Borrower::enrol(std::weak_ptr<Borrower> borrower) {
  auto& ledger = immortal<Ledger>();
  const std::lock_guard lock(ledger.mutex);
  std::erase_if(ledger.borrowers, [](const auto& enrolled) { return enrolled.expired(); });
  ledger.borrowers.push_back(std::move(borrower));
}

Admission::Admission(std::span<const Demand> demands, const std::string& purpose, Priority priority)
    : demands_(sumByCard(demands)) {
  std::string report;
  while (Card* crowded = tryToPromise(report)) {
    if (crowded->spares().releaseAll()) continue;
    if (priority == Priority::Essential && askBorrowers(*crowded)) continue;
    throw outOfMemory(purpose, report);
  }
}

Card* Admission::tryToPromise(std::string& report) {
  auto& ledger = immortal<Ledger>();
  const std::lock_guard lock(ledger.mutex);

  Card* crowded = nullptr;
  u64 ramNeeded = 0;
  report.clear();
  for (const auto& [card, bytes] : demands_) {
    u64 free = card->unusedBytes();
    free -= std::min(free, ledger.promised[card]);
    if (card->info().sharesRam) {
      const u64 ram = platform::availableRamBytes();
      free = std::min(free, ram - std::min(ram, ramNeeded));
      ramNeeded += bytes;
    }
    if (bytes > free) crowded = card;
    report += "\n  " + card->info().name + " (" + card->id() + "): " + std::to_string(bytes) +
              " bytes needed, " + std::to_string(free) + " free";
  }
  if (crowded != nullptr) return crowded;

  for (const auto& [card, bytes] : demands_) {
    ledger.promised[card] += bytes;
  }
  return nullptr;
}

Admission::~Admission() {
  auto& ledger = immortal<Ledger>();
  const std::lock_guard lock(ledger.mutex);
  for (const auto& [card, bytes] : demands_) {
    ledger.promised[card] -= bytes;
  }
}

}  // namespace vma

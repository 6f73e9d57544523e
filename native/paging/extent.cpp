#include "paging/extent.h"

#include <algorithm>
#include <optional>

namespace vma {
namespace {

/// On a crowded card, the room to grow is halved so many times before it is done without.
constexpr unsigned kMostHalvings = 8;
constexpr unsigned kNoRoom = 63;
constexpr const char* kPurpose = "The longer array";

}  // namespace

Extent::Extent(Storage& storage, ClaimQueue& claims, BriefMutex& arrayMutex)
    : storage_(storage),
      claims_(claims),
      arrayMutex_(arrayMutex),
      reach_(reachOf(currentCapacities())),
      plannedReach_(reach_.load()),
      planned_(currentCapacities()),
      length_(storage.geometry().firstLength.value_or(storage.geometry().length)),
      nextLength_(length_) {
  claims_.setLimit(reach_);
}

OperationPtr Extent::reserve(u64 length) {
  require(length <= storage_.geometry().length, "a length that the array may have");
  const std::lock_guard lock(planMutex_);
  forgetFailedPlan();
  if (length <= plannedReach_) return length <= reach_ ? nullptr : latest_;

  const auto grown = [&](unsigned halvings) {
    Capacities wanted = capacitiesFor(length, halvings);
    std::ranges::transform(wanted, planned_, wanted.begin(), std::ranges::max);
    return wanted;
  };
  for (unsigned halvings = 0; halvings < kMostHalvings; ++halvings) {
    try {
      return resize(grown(halvings), Priority::Borrowing);
    } catch (const Error& error) {
      if (error.code() != Code::OutOfMemory) throw;
    }
  }
  return resize(grown(kNoRoom), Priority::Essential);
}

OperationPtr Extent::trim(u64 length) {
  const std::lock_guard lock(planMutex_);
  forgetFailedPlan();
  Capacities wanted = capacitiesFor(length, 0);
  std::ranges::transform(wanted, planned_, wanted.begin(), std::ranges::min);
  if (wanted == planned_) return nullptr;
  try {
    return resize(wanted, Priority::Borrowing);
  } catch (const Error& error) {
    if (error.code() != Code::OutOfMemory) throw;
  }
  // Dropping whole slabs takes no room.
  for (const Shard& shard : storage_.shards()) {
    u64& capacity = wanted[shard.number()];
    capacity = std::min(roundUp(capacity, shard.slabLength()), planned_[shard.number()]);
  }
  return resize(wanted, Priority::Borrowing);
}

Extent::Capacities Extent::currentCapacities() const {
  Capacities capacities;
  for (const Shard& shard : storage_.shards()) {
    capacities.push_back(shard.capacity());
  }
  return capacities;
}

Extent::Capacities Extent::capacitiesFor(u64 length, unsigned halvings) const {
  Capacities capacities;
  for (const Shard& shard : storage_.shards()) {
    const u64 needed = storage_.localElements(shard, {0, length}).end;
    const u64 room = shard.roomyCapacityFor(needed) - needed;
    capacities.push_back(shard.capacityFor(needed + (room >> halvings)));
  }
  return capacities;
}

u64 Extent::reachOf(const Capacities& capacities) const {
  u64 reach = storage_.geometry().length;
  for (const Shard& shard : storage_.shards()) {
    reach = std::min(reach, storage_.firstIndexPast(shard, capacities[shard.number()]));
  }
  return reach;
}

void Extent::plan(const Capacities& capacities, OperationPtr operation) {
  planned_ = capacities;
  plannedReach_ = reachOf(capacities);
  latest_ = std::move(operation);
}

void Extent::forgetFailedPlan() {
  if (!latest_ || !latest_->hasFailed()) return;
  latest_->wait();
  plan(currentCapacities(), nullptr);
}

OperationPtr Extent::resize(const Capacities& wanted, Priority priority) {
  std::vector<Demand> demands;
  for (const Shard& shard : storage_.shards()) {
    const u64 bytes = shard.bytesToResize(planned_[shard.number()], wanted[shard.number()]);
    demands.push_back({&shard.card(), bytes});
  }
  const auto admission = std::make_shared<Admission>(demands, kPurpose, priority);

  auto operation = std::make_shared<Operation>();
  for (Shard& shard : storage_.shards()) {
    if (shard.maxCapacity() == 0) continue;
    const u64 capacity = wanted[shard.number()];
    const u64 admitted = demands[shard.number()].bytes;
    const auto run = [this, &shard, capacity, admitted, admission](Workbench& bench) {
      // More is needed than was admitted if an earlier one has failed.
      const u64 needed = std::max(shard.bytesToResize(shard.capacity(), capacity), admitted);
      const Demand rest{&shard.card(), needed - admitted};
      const Admission more({&rest, 1}, kPurpose, Priority::Borrowing);
      if (resizer_) return resizer_(shard, bench, capacity);
      shard.resize(bench.stream(), capacity);
    };
    operation->addTask({&shard.card().upload(), run});
  }
  operation->onSettle([this](const std::optional<Error>& /*failure*/) {
    reach_ = reachOf(currentCapacities());
    claims_.setLimit(reach_);
  });

  plan(wanted, operation);
  {
    const std::lock_guard lock(arrayMutex_);
    claims_.addExclusive(operation);
  }
  operation->start();
  return operation;
}

}  // namespace vma

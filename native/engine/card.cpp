#include "engine/card.h"

#include <algorithm>

#include "base/error.h"
#include "engine/storage_check.h"

namespace vma {
namespace {

/// Waking the threads whose misses have arrived takes longer than issuing their copies did. So
/// while one thread does that, the next one already drives the link.
constexpr u32 kLookupThreads = 4;
constexpr u64 kMostBackgroundLanes = 8;

}  // namespace

void Card::Refund::operator()(Buffer* buffer) const {
  const u64 size = buffer->size();
  card->spares_.keep(std::unique_ptr<Buffer>(buffer));
  card->allocated_ -= size;
}

Card::Card(std::string id, std::shared_ptr<Device> device)
    : id_(std::move(id)),
      device_(std::move(device)),
      spares_(info().sharesRam ? 0 : info().memoryBytes / 4),
      lookup_(*device_, StreamRole::Lookup, policy_, "vma-lookup", kLookupThreads),
      store_(*device_, StreamRole::Store, policy_, "vma-store"),
      download_(*device_, StreamRole::Download, policy_, "vma-download"),
      upload_(*device_, StreamRole::Upload, policy_, "vma-upload"),
      compute_(*device_, StreamRole::Compute, policy_, "vma-compute"),
      compiler_(*device_, StreamRole::Compute, policy_, "vma-compiler") {}

std::shared_ptr<Lane> Card::lease(LanePool& pool) {
  const std::lock_guard lock(pool.mutex);
  const auto holders = [](const std::shared_ptr<Lane>& lease) { return lease.use_count() - 1; };
  const auto least = std::ranges::min_element(pool.leases, {}, holders);
  const bool isAnyFree = least != pool.leases.end() && holders(*least) == 0;
  if (isAnyFree || pool.leases.size() == kMostBackgroundLanes) return *least;

  Lane& lane = pool.lanes.emplace_back(*device_, StreamRole::Compute, policy_, "vma-background");
  lane.open();
  return pool.leases.emplace_back(&lane, [](Lane* /*immortal*/) {});
}

void Card::open() {
  const std::lock_guard lock(openMutex_);
  if (isOpen_) return;
  if (info().kind != DeviceKind::Host) policy_ = checkStorageKernels(*device_);
  for (Lane* lane : {&lookup_, &store_, &download_, &upload_, &compute_, &compiler_}) {
    lane->open();
  }
  isOpen_ = true;
}

bool Card::hasWaitingKernel() {
  const std::lock_guard lock(waitingMutex_);
  try {
    if (!hasWaitingKernel_) hasWaitingKernel_ = checkWaitingKernel(*device_);
  } catch (const Error& error) {
    if (error.code() != Code::KernelBuild) throw;
    hasWaitingKernel_ = false;
  }
  return *hasWaitingKernel_;
}

u64 Card::unusedBytes() {
  const u64 total = info().memoryBytes;
  const u64 counted = total - std::min(total, allocated_ + spares_.bytes());
  const u64 free = std::min(counted, device_->reportedFreeBytes().value_or(counted));
  // For the lanes' scratch buffers, the kernels' code and the driver's own needs.
  const u64 headroom = std::min(256 * kMiB, total / 8);
  return free - std::min(free, headroom);
}

Card::Allocation Card::allocate(u64 size) {
  std::unique_ptr<Buffer> buffer = spares_.take(size);
  if (!buffer) buffer = device_->allocate(size);
  allocated_ += buffer->size();
  return {buffer.release(), {this}};
}

}  // namespace vma

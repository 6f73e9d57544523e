#include "engine/spare_buffers.h"

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "base/platform.h"

namespace vma {
namespace {

constexpr std::chrono::seconds kLifetime{1};
constexpr u64 kMostSpares = 256;

/// A driver that is torn down during a call crashes, so the exit waits for one and allows no more.
struct ExitGate {
  std::mutex mutex;
  bool isClosed = false;
};

void closeExitGate() {
  auto& gate = immortal<ExitGate>();
  const std::lock_guard lock(gate.mutex);
  gate.isClosed = true;
}

}  // namespace

u64 SpareBuffers::bytes() {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

std::unique_ptr<Buffer> SpareBuffers::take(u64 size) {
  const std::lock_guard lock(mutex_);
  // A size that is too small wraps round, to far above any other.
  const auto excessOf = [size](const Spare& spare) { return spare.buffer->size() - size; };
  const auto best = std::ranges::min_element(oldestFirst_, {}, excessOf);
  if (best == oldestFirst_.end() || excessOf(*best) > size / 8) return nullptr;
  std::unique_ptr<Buffer> buffer = std::move(best->buffer);
  oldestFirst_.erase(best);
  bytes_ -= buffer->size();
  return buffer;
}

void SpareBuffers::keep(std::unique_ptr<Buffer> buffer) noexcept try {
  const u64 size = buffer->size();
  if (size > mostBytes_) return;
  const std::lock_guard lock(mutex_);
  if (!isWatched_) {
    // Exit handlers run newest first, and by now this buffer's driver has registered its own.
    if (!hasExitHandler_) hasExitHandler_ = std::atexit(closeExitGate) == 0;
    std::thread([this] { releaseAsTheyExpire(); }).detach();
    isWatched_ = true;
  }
  oldestFirst_.push_back({std::move(buffer), Clock::now() + kLifetime});
  bytes_ += size;
  while (bytes_ > mostBytes_ || oldestFirst_.size() > kMostSpares) {
    releaseOldest();
  }
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it was freed instead.
}

bool SpareBuffers::releaseAll() {
  const std::lock_guard lock(mutex_);
  const bool wereAny = !oldestFirst_.empty();
  oldestFirst_.clear();
  bytes_ = 0;
  return wereAny;
}

void SpareBuffers::releaseAsTheyExpire() {
  platform::nameThisThread("vma-spares");
  auto& gate = immortal<ExitGate>();
  for (;;) {
    std::unique_lock beforeExit(gate.mutex);
    if (gate.isClosed) return;
    std::unique_lock lock(mutex_);
    while (!oldestFirst_.empty() && oldestFirst_.front().expiry <= Clock::now()) {
      releaseOldest();
    }
    isWatched_ = !oldestFirst_.empty();
    if (!isWatched_) return;
    const Clock::time_point next = oldestFirst_.front().expiry;
    lock.unlock();
    beforeExit.unlock();
    std::this_thread::sleep_until(next);
  }
}

void SpareBuffers::releaseOldest() {
  bytes_ -= oldestFirst_.front().buffer->size();
  oldestFirst_.pop_front();
}

}  // namespace vma

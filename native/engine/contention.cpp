#include "engine/contention.h"

#include <algorithm>

namespace vma {
namespace {

using namespace std::chrono_literals;

constexpr auto kSlicesFor = 2s;
constexpr auto kSlowKernel = 1ms;
/// One like this shows that the other process has stopped.
constexpr auto kQuickKernel = 200us;
/// Then one batch tries a kernel again.
constexpr auto kCopiesFor = 200ms;
/// What a driver takes to accept one.
constexpr auto kTimePerCopy = 5us;

}  // namespace

void Contention::noteBatchBesideJob() {
  slicesUntil_ = Clock::now() + kSlicesFor;
}

void Contention::noteBatchByKernel(Clock::duration took) {
  lastTook_[kernels_++ % lastTook_.size()] = took;
  if (took < kQuickKernel) return;
  std::array<Clock::duration, kRemembered> sorted{};
  std::ranges::copy(lastTook_, sorted.begin());
  std::ranges::sort(sorted);
  const Clock::duration delay = sorted[kRemembered / 2];
  if (delay < kSlowKernel) return;
  mostCopies_ = delay / kTimePerCopy;
  copiesUntil_ = Clock::now() + kCopiesFor;
}

bool Contention::prefersCopies(u64 elements) const {
  return elements <= mostCopies_ && Clock::now() < copiesUntil_.load();
}

}  // namespace vma

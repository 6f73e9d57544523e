#pragma once

#include <array>
#include <atomic>
#include <chrono>

#include "base/types.h"

namespace vma {

/// What has lately stood in the way of the kernels that serve short batches on one card. Any thread
/// may use it: a lost update only makes a poorer choice.
class Contention : Immovable {
 public:
  using Clock = std::chrono::steady_clock;

  /// A card starts no kernel until the one before has handed out all its groups. So while short
  /// batches keep meeting this process's jobs, those are launched a slice at a time.
  void noteBatchBesideJob();
  bool wantsSlices() const { return Clock::now() < slicesUntil_.load(); }

  /// While another process computes, each kernel waits for a time slice of some 2 ms, and copies
  /// don't. So where half of the last few kernels were slow, batches go by copies for a while, if
  /// that is quicker.
  void noteBatchByKernel(Clock::duration took);
  bool prefersCopies(u64 elements) const;

 private:
  static constexpr u64 kRemembered = 4;

  std::atomic<Clock::time_point> slicesUntil_{};
  std::atomic<Clock::time_point> copiesUntil_{};
  std::array<std::atomic<Clock::duration>, kRemembered> lastTook_{};
  std::atomic<u64> kernels_ = 0;
  std::atomic<u64> mostCopies_ = 0;
};

}  // namespace vma

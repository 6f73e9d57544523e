#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace vma {

/// Polls `isReady` for a moment, and says whether it came true. Waking a sleeping thread takes
/// longer than a whole small copy, so waits begin here and sleep only after that. No more threads
/// spin at once than the machine has cores to spare.
template <typename Predicate>
bool spinUntil(Predicate isReady);

namespace detail {

constexpr std::chrono::microseconds kSpinTime{100};
inline std::atomic<unsigned> spinningThreads = 0;

inline unsigned mostSpinningThreads() {
  static const unsigned most = std::thread::hardware_concurrency() * 3 / 4;
  return most;
}

}  // namespace detail

template <typename Predicate>
bool spinUntil(Predicate isReady) {
  if (isReady()) return true;
  if (++detail::spinningThreads <= detail::mostSpinningThreads()) {
    const auto deadline = std::chrono::steady_clock::now() + detail::kSpinTime;
    while (!isReady() && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::yield();
    }
  }
  --detail::spinningThreads;
  return isReady();
}

}  // namespace vma

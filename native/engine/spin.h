#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

namespace vma {

/// Polls `isReady` for a moment, and says whether it came true. Waking a sleeping thread takes
/// longer than a whole small copy, so waits begin here and sleep only after that. No more threads
/// spin at once than the machine has cores to spare.
template <typename Predicate>
bool spinUntil(Predicate isReady);

/// Polls without giving up the core, for waits of a few microseconds.
template <typename Predicate>
bool spinFor(std::chrono::microseconds limit, Predicate isReady) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!isReady()) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
  }
  return true;
}

/// For a lock that is held for microseconds. Its waiters poll, ever more slowly, and so its owner
/// never has to wake one: with many threads, those wake-ups would take longer than the work.
class BriefMutex {
 public:
  void lock() {
    if (tryLock()) return;
    using namespace std::chrono;
    const auto start = steady_clock::now();
    while (isLocked_.load(std::memory_order_relaxed) || !tryLock()) {
      const auto waited = steady_clock::now() - start;
      if (waited > milliseconds(1)) {
        std::this_thread::sleep_for(microseconds(100));
      } else if (waited > microseconds(2)) {
        std::this_thread::yield();
      }
    }
  }
  void unlock() { isLocked_.store(false, std::memory_order_release); }

 private:
  bool tryLock() { return !isLocked_.exchange(true, std::memory_order_acquire); }

  std::atomic<bool> isLocked_ = false;
};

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

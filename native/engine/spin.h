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

/// For a lock that is held for a microsecond or so. A thread that finds it taken tries again for a
/// while, since going to sleep would cost both it and the owner many times that.
class BriefMutex {
 public:
  void lock() {
    if (mutex_.try_lock()) return;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(10);
    while (std::chrono::steady_clock::now() < deadline) {
      if (mutex_.try_lock()) return;
    }
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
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

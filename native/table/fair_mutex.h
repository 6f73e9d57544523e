#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "base/types.h"
#include "engine/spin.h"

namespace vma::table {

/// Threads get it in the order in which they ask, so a stream of lookups can't starve a write.
class FairMutex : Immovable {
 public:
  void lock() {
    const u64 own = next_++;
    const auto isServed = [&] { return served_ == own; };
    if (spinUntil(isServed)) return;
    std::unique_lock lock(mutex_);
    wake_.wait(lock, isServed);
  }

  bool try_lock() {  // NOLINT(readability-identifier-naming): std::unique_lock calls it.
    u64 own = served_;
    return next_.compare_exchange_strong(own, own + 1);
  }

  void unlock() {
    const std::lock_guard lock(mutex_);
    ++served_;
    wake_.notify_all();
  }

 private:
  std::atomic<u64> next_ = 0;
  std::atomic<u64> served_ = 0;
  std::mutex mutex_;
  std::condition_variable wake_;
};

}  // namespace vma::table

#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>

#include "base/types.h"

namespace vma::table {

/// A query takes several jobs, with JavaScript between them, and needs the rows to stay where they
/// are meanwhile. So it takes a hold, which writes wait for.
///
/// Its thread may be blocked, and so no write waits past a hold's deadline. It breaks
/// the hold instead, and the query starts over. All methods are thread-safe.
class Holds : Immovable {
 public:
  struct Terms {
    u32 thread;
    std::chrono::milliseconds patience;
  };

  /// Returns the hold's number.
  u64 add(Terms terms) {
    const std::lock_guard lock(mutex_);
    holds_[++lastNumber_] = {terms.thread, Clock::now() + terms.patience};
    return lastNumber_;
  }

  /// False if it was broken.
  bool release(u64 number) {
    const std::lock_guard lock(mutex_);
    released_.notify_all();
    return holds_.erase(number) > 0;
  }

  /// For a thread that ends.
  void releaseAllOf(u32 thread) {
    const std::lock_guard lock(mutex_);
    released_.notify_all();
    std::erase_if(holds_, [thread](const auto& entry) { return entry.second.thread == thread; });
  }

  /// No hold may be added meanwhile.
  void outlast() {
    std::unique_lock lock(mutex_);
    while (!holds_.empty()) {
      const auto [number, hold] = *holds_.begin();
      released_.wait_until(lock, hold.deadline,
                           [&, own = number] { return !holds_.contains(own); });
      holds_.erase(number);
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Hold {
    u32 thread;
    Clock::time_point deadline;
  };

  std::mutex mutex_;
  std::condition_variable released_;
  std::map<u64, Hold> holds_;
  u64 lastNumber_ = 0;
};

}  // namespace vma::table

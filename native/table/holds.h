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
/// Its thread may be blocked or terminated, and so no write waits past a hold's deadline. It breaks
/// the hold instead, and the query starts over. All methods are thread-safe.
class Holds : Immovable {
 public:
  /// Returns the hold's number.
  u64 add(std::chrono::milliseconds patience) {
    const std::lock_guard lock(mutex_);
    deadlines_[++lastNumber_] = Clock::now() + patience;
    return lastNumber_;
  }

  /// False if it was broken.
  bool release(u64 number) {
    const std::lock_guard lock(mutex_);
    released_.notify_all();
    return deadlines_.erase(number) > 0;
  }

  /// No hold may be added meanwhile.
  void outlast() {
    std::unique_lock lock(mutex_);
    while (!deadlines_.empty()) {
      const auto [number, deadline] = *deadlines_.begin();
      released_.wait_until(lock, deadline, [&, own = number] { return !deadlines_.contains(own); });
      deadlines_.erase(number);
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::mutex mutex_;
  std::condition_variable released_;
  std::map<u64, Clock::time_point> deadlines_;
  u64 lastNumber_ = 0;
};

}  // namespace vma::table

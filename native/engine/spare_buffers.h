#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <mutex>

#include "device/device.h"

namespace vma {

/// Freed buffers, kept for a moment in case the next array, job or batch can use them. A driver
/// takes milliseconds to free and wipe a gigabyte, and accepts no lookup meanwhile.
///
/// It lives as long as the process. All methods are thread-safe.
class SpareBuffers : Immovable {
 public:
  explicit SpareBuffers(u64 mostBytes) : mostBytes_(mostBytes) {}

  u64 bytes();
  /// A buffer of at least `size` bytes and not much more, with any content, or null.
  std::unique_ptr<Buffer> take(u64 size);
  /// No command may be using the buffer.
  void keep(std::unique_ptr<Buffer> buffer) noexcept;
  /// Gives them all back to the driver, and says whether there were any.
  bool releaseAll();

 private:
  using Clock = std::chrono::steady_clock;

  struct Spare {
    std::unique_ptr<Buffer> buffer;
    Clock::time_point expiry;
  };

  /// Runs on a thread of its own, until none is left.
  void releaseAsTheyExpire();
  void releaseOldest();

  const u64 mostBytes_;
  std::mutex mutex_;
  std::deque<Spare> oldestFirst_;
  u64 bytes_ = 0;
  bool isWatched_ = false;
  bool hasExitHandler_ = false;
};

}  // namespace vma

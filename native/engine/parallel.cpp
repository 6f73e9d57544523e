#include "engine/parallel.h"

#include <algorithm>
#include <array>
#include <condition_variable>
#include <cstring>
#include <mutex>

#include "base/platform.h"
#include "engine/spin.h"

namespace vma {
namespace {

struct Loop {
  u64 count;
  u64 grain;
  const std::function<void(Range)>& visit;
  std::atomic<u64> next = 0;
  std::atomic<u64> done = 0;

  /// A helper that comes late finds no piece, and so never touches `visit`, which may be gone.
  void takePieces() {
    for (u64 begin = next.fetch_add(grain); begin < count; begin = next.fetch_add(grain)) {
      const Range piece{begin, std::min(begin + grain, count)};
      visit(piece);
      done += piece.size();
    }
  }
};

/// Its helpers join the loops in the order of their starts. Several may run at once, as when each
/// card's lane copies its part of a call.
class Pool {
 public:
  Pool() {
    const unsigned threads = std::min(8U, std::thread::hardware_concurrency() / 2 + 1);
    for (unsigned helper = 1; helper < threads; ++helper) {
      std::thread([this] { help(); }).detach();
    }
  }

  void run(const std::shared_ptr<Loop>& loop) {
    {
      const std::lock_guard lock(mutex_);
      latest_[started_++ % latest_.size()] = loop;
      posted_.notify_all();
    }
    loop->takePieces();
    while (loop->done < loop->count) {
      std::this_thread::yield();
    }
  }

 private:
  [[noreturn]] void help() {
    platform::nameThisThread("vma-copy");
    for (u64 seen = 0;;) {
      const auto hasNews = [&] { return started_ != seen; };
      spinUntil(hasNews);
      std::unique_lock lock(mutex_);
      posted_.wait(lock, hasNews);
      if (started_ - seen > latest_.size()) seen = started_ - latest_.size();
      const std::shared_ptr<Loop> loop = latest_[seen++ % latest_.size()];
      lock.unlock();
      loop->takePieces();
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::array<std::shared_ptr<Loop>, 8> latest_;
  std::atomic<u64> started_ = 0;
};

}  // namespace

void parallelFor(u64 count, u64 grain, const std::function<void(Range)>& visit) {
  if (count <= 2 * grain) {
    Loop{count, grain, visit}.takePieces();
    return;
  }
  immortal<Pool>().run(std::shared_ptr<Loop>(new Loop{count, grain, visit}));
}

void parallelCopy(std::byte* target, const std::byte* source, u64 size) {
  if (size <= 2 * kParallelGrain) {
    std::copy_n(source, size, target);
    return;
  }
  parallelFor(size, kParallelGrain, [=](Range piece) {
    std::memcpy(target + piece.begin, source + piece.begin, piece.size());
  });
}

}  // namespace vma

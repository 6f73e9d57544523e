#include "device/trace.h"

#include <chrono>
#include <mutex>
#include <set>
#include <utility>

namespace vma::trace {
namespace {

/// Its mutex also guards the recordings' logs.
struct Listeners {
  std::mutex mutex;
  std::set<Recording*> recordings;
};

}  // namespace

Recording::Recording(u64 mostCommands) : mostCommands_(mostCommands) {
  auto& listeners = immortal<Listeners>();
  const std::lock_guard lock(listeners.mutex);
  listeners.recordings.insert(this);
  log_.time.begin = hostNanos();
  ++running_;
}

Log Recording::stop() {
  auto& listeners = immortal<Listeners>();
  const std::lock_guard lock(listeners.mutex);
  if (listeners.recordings.erase(this) == 0) return {};
  --running_;
  if (!log_.full) log_.time.end = hostNanos();
  kernelNumbers_.clear();
  return std::exchange(log_, {});
}

void Recording::add(const Command& command, const Kernel& kernel) {
  auto& listeners = immortal<Listeners>();
  const std::lock_guard lock(listeners.mutex);
  for (Recording* recording : listeners.recordings) {
    recording->take(command, kernel);
  }
}

void Recording::take(const Command& command, const Kernel& kernel) {
  if (log_.full || command.issued < log_.time.begin) return;
  if (log_.entries.size() == mostCommands_) {
    log_.full = true;
    log_.time.end = hostNanos();
    return;
  }
  if (command.engine != Engine::Kernel) {
    log_.entries.push_back({command});
    return;
  }
  auto known = kernelNumbers_.find(kernel);
  if (known == kernelNumbers_.end()) {
    log_.kernels.push_back(kernel);
    known = kernelNumbers_.emplace(kernel, log_.kernels.size() - 1).first;
  }
  log_.entries.push_back({command, known->second});
}

u64 hostNanos() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(now).count();
}

}  // namespace vma::trace

#include "engine/lane.h"

#include <thread>
#include <utility>

#include "engine/operation.h"
#include "engine/spin.h"

namespace vma {
namespace {

/// Brief tasks share one wait, so many threads' misses cost the driver's time to accept a copy and
/// not a round trip each. The limit bounds how long the first waits for the last.
constexpr u64 kMostBriefTasks = 16;

}  // namespace

Lane::Lane(Device& device, StreamRole role, const StoragePolicy& policy, const char* threadName,
           u32 threads)
    : workbench_(device, role, policy), threadName_(threadName), threads_(threads) {}

void Lane::open() {
  const std::lock_guard lock(mutex_);
  for (; started_ < threads_; ++started_) {
    std::thread([this] { serve(); }).detach();
  }
}

void Lane::post(Entry entry) {
  std::unique_lock lock(mutex_);
  waiting_.push_back(std::move(entry));
  if (!inUse_) announceWork(lock);
}

void Lane::withdraw(Operation& operation) {
  std::unique_lock lock(mutex_);
  const u64 withdrawn = std::erase_if(
      waiting_, [&](const Entry& entry) { return entry.operation.get() == &operation; });
  if (waiting_.empty()) hasWork_ = false;
  lock.unlock();
  for (u64 n = 0; n < withdrawn; ++n) {
    operation.endTask();
  }
}

void Lane::expectTask() {
  std::unique_lock lock(mutex_);
  const bool isNoticed = std::exchange(expectsTask_, true) || spinning_ > 0;
  lock.unlock();
  if (!isNoticed) wake_.notify_one();
}

bool Lane::tryRunHere(const Entry& entry) {
  {
    const std::lock_guard lock(mutex_);
    if (inUse_ || !waiting_.empty()) return false;
    inUse_ = true;
  }
  run({&entry, 1});
  return true;
}

void Lane::serve() {
  platform::nameThisThread(threadName_);
  for (;;) {
    run(takeEntries());
  }
}

std::unique_lock<BriefMutex> Lane::awaitWork() {
  for (;;) {
    ++spinning_;
    spinUntil([this] { return hasWork_.load(); });
    std::unique_lock lock(mutex_);
    --spinning_;
    wake_.wait(lock, [this] { return hasWork_ || expectsTask_; });
    expectsTask_ = false;
    if (hasWork_) return lock;
  }
}

std::vector<Lane::Entry> Lane::takeEntries() {
  const std::unique_lock lock = awaitWork();
  inUse_ = true;
  hasWork_ = false;

  const auto isBrief = [](const Entry& entry) { return entry.operation->isBrief(entry.task); };
  std::vector<Entry> entries;
  do {
    entries.push_back(std::move(waiting_.front()));
    waiting_.pop_front();
  } while (entries.size() < kMostBriefTasks && !waiting_.empty() && isBrief(entries.back()) &&
           isBrief(waiting_.front()));
  return entries;
}

// Tasks that share a wait share a failure too: nothing tells which of their commands it spared.
void Lane::run(std::span<const Entry> entries) {
  try {
    for (const Entry& entry : entries) {
      entry.operation->runTask(entry.task, workbench_);
    }
    workbench_.finish();
  } catch (...) {
    workbench_.abandon();
    const Error error = Error::from(std::current_exception());
    for (const Entry& entry : entries) {
      entry.operation->fail(error);
    }
  }
  leave();
  for (const Entry& entry : entries) {
    entry.operation->endTask();
  }
}

void Lane::leave() {
  lastUse_.store(std::chrono::steady_clock::now(), std::memory_order_relaxed);
  std::unique_lock lock(mutex_);
  inUse_ = false;
  if (!waiting_.empty()) announceWork(lock);
}

void Lane::announceWork(std::unique_lock<BriefMutex>& lock) {
  const bool isNoticed = hasWork_.exchange(true) || spinning_ > 0;
  lock.unlock();
  if (!isNoticed) wake_.notify_one();
}

}  // namespace vma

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

Lane::Lane(Device& device, StreamRole role, const char* threadName, u32 threads)
    : workbench_(device, role), threadName_(threadName), threads_(threads) {}

void Lane::open() {
  const std::lock_guard lock(mutex_);
  for (; started_ < threads_; ++started_) {
    std::thread([this] { serve(); }).detach();
  }
}

void Lane::post(Job job) {
  std::unique_lock lock(mutex_);
  waiting_.push_back(std::move(job));
  if (!inUse_) announceWork(lock);
}

void Lane::expectJob() {
  std::unique_lock lock(mutex_);
  const bool isNoticed = std::exchange(expectsJob_, true) || spinning_ > 0;
  lock.unlock();
  if (!isNoticed) wake_.notify_one();
}

bool Lane::tryRunHere(const Job& job) {
  {
    const std::lock_guard lock(mutex_);
    if (inUse_ || !waiting_.empty()) return false;
    inUse_ = true;
  }
  run({&job, 1});
  return true;
}

void Lane::serve() {
  platform::nameThisThread(threadName_);
  for (;;) {
    run(takeJobs());
  }
}

std::unique_lock<BriefMutex> Lane::awaitWork() {
  for (;;) {
    ++spinning_;
    spinUntil([this] { return hasWork_.load(); });
    std::unique_lock lock(mutex_);
    --spinning_;
    wake_.wait(lock, [this] { return hasWork_ || expectsJob_; });
    expectsJob_ = false;
    if (hasWork_) return lock;
  }
}

std::vector<Lane::Job> Lane::takeJobs() {
  const std::unique_lock lock = awaitWork();
  inUse_ = true;
  hasWork_ = false;

  const auto isBrief = [](const Job& job) { return job.operation->isBrief(job.task); };
  std::vector<Job> jobs;
  do {
    jobs.push_back(std::move(waiting_.front()));
    waiting_.pop_front();
  } while (jobs.size() < kMostBriefTasks && !waiting_.empty() && isBrief(jobs.back()) &&
           isBrief(waiting_.front()));
  return jobs;
}

// Jobs that share a wait share a failure too: nothing tells which of their commands it spared.
void Lane::run(std::span<const Job> jobs) {
  try {
    for (const Job& job : jobs) {
      job.operation->runTask(job.task, workbench_);
    }
    workbench_.finish();
  } catch (...) {
    workbench_.abandon();
    const Error error = Error::from(std::current_exception());
    for (const Job& job : jobs) {
      job.operation->fail(error);
    }
  }
  leave();
  for (const Job& job : jobs) {
    job.operation->endTask();
  }
}

void Lane::leave() {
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

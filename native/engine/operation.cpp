#include "engine/operation.h"

#include <algorithm>
#include <utility>

#include "engine/spin.h"

namespace vma {
namespace {

std::atomic<u64> runningOperations = 0;

}  // namespace

void Operation::start() {
  if (--holds_ == 0) dispatch(false);
}

void Operation::run() {
  if (--holds_ == 0) dispatch(true);
  wait();
  if (const std::optional<Error> failure = error()) throw Error(*failure);
}

void Operation::wait() {
  const auto hasEnded = [this] { return ended_.load(); };
  if (spinUntil(hasEnded)) return;
  std::unique_lock lock(mutex_);
  wake_.wait(lock, hasEnded);
}

void Operation::fail(const Error& error) {
  const std::lock_guard lock(mutex_);
  if (!error_) error_ = error;
  failed_ = true;
}

void Operation::waitForAll() {
  while (runningOperations > 0) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

void Operation::noteClaim(ClaimQueue& queue) {
  if (std::find(queues_.begin(), queues_.end(), &queue) == queues_.end()) queues_.push_back(&queue);
}

void Operation::runTask(u64 task, Workbench& workbench) {
  if (!failed_) tasks_[task].run(workbench);
}

void Operation::endTask() {
  if (--unfinished_ == 0) end();
}

void Operation::dispatch(bool mayRunHere) {
  ++runningOperations;
  const u64 count = tasks_.size();
  if (count == 0) {
    end();
    return;
  }
  unfinished_ = count;
  for (u64 task = 0; task < count; ++task) {
    Lane& lane = *tasks_[task].lane;
    Lane::Job job{shared_from_this(), task};
    const bool ranHere = mayRunHere && task == count - 1 && lane.tryRunHere(job);
    if (!ranHere) lane.post(std::move(job));
  }
}

void Operation::end() {
  const std::optional<Error> failure = error();
  tasks_.clear();  // Frees their pins and scratch memory before anybody learns of the end.
  if (onSettle_) std::exchange(onSettle_, nullptr)(failure);
  for (ClaimQueue* queue : queues_) {
    queue->release(*this);
  }
  if (onDone_) std::exchange(onDone_, nullptr)(failure);
  {
    const std::lock_guard lock(mutex_);
    ended_ = true;
  }
  wake_.notify_all();
  --runningOperations;
}

std::optional<Error> Operation::error() {
  if (!failed_) return std::nullopt;
  const std::lock_guard lock(mutex_);
  return error_;
}

}  // namespace vma

#include "engine/operation.h"

#include <algorithm>
#include <utility>

#include "engine/spin.h"

namespace vma {
namespace {

std::atomic<u64> runningOperations = 0;

}  // namespace

void Operation::start() {
  if (--holds_ == 0) begin(false);
}

void Operation::run() {
  if (--holds_ == 0) begin(true);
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

void Operation::cancel() {
  fail(Error(Code::Closed, "The call was cancelled"));
  begin(false);
  std::vector<Lane*> lanes;
  {
    const std::lock_guard lock(mutex_);
    std::ranges::transform(tasks_, std::back_inserter(lanes), &Task::lane);
  }
  std::ranges::sort(lanes);
  lanes.erase(std::unique(lanes.begin(), lanes.end()), lanes.end());
  for (Lane* lane : lanes) {
    lane->withdraw(*this);
  }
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
  if (--unfinished_ == 0) dispatchStage(false);
}

void Operation::begin(bool mayRunHere) {
  if (begun_.exchange(true)) return;
  ++runningOperations;
  dispatchStage(mayRunHere);
}

// One that failed before it began still goes through its lanes, which skip its tasks.
void Operation::dispatchStage(bool mayRunHere) {
  if ((failed_ && nextTask_ > 0) || nextTask_ == tasks_.size()) {
    end();
    return;
  }
  const auto nextStage = std::ranges::upper_bound(stageStarts_, nextTask_);
  const Range stage{nextTask_, nextStage == stageStarts_.end() ? tasks_.size() : *nextStage};
  nextTask_ = stage.end;
  unfinished_ = stage.size();
  for (u64 task = stage.begin; task < stage.end; ++task) {
    Lane& lane = *tasks_[task].lane;
    Lane::Entry entry{shared_from_this(), task};
    const bool ranHere = mayRunHere && task == stage.end - 1 && lane.tryRunHere(entry);
    if (!ranHere) lane.post(std::move(entry));
  }
}

// The tasks go first, which frees their pins and scratch memory before anybody learns of the end.
void Operation::end() {
  const std::optional<Error> failure = error();
  std::unique_lock tasksLock(mutex_);
  std::vector<Task> spent = std::exchange(tasks_, {});
  tasksLock.unlock();
  spent.clear();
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

void runOn(Lane& lane, std::function<void(Workbench&)> run) {
  const auto operation = std::make_shared<Operation>();
  operation->addTask({&lane, std::move(run)});
  operation->run();
}

}  // namespace vma

#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/error.h"
#include "engine/claims.h"
#include "engine/lane.h"

namespace vma {

/// An operation's share of work on one lane: plain blocking code. The lane waits for the commands
/// that `run` leaves on its stream, also when it throws. So the host memory that those commands use
/// must belong to the workbench, to the closure or to the caller, and never to `run`'s own frame.
struct Task {
  Lane* lane = nullptr;
  std::function<void(Workbench&)> run;
  /// It only issues a few small copies, so it may share its wait with others like it.
  bool brief = false;
};

/// Anything that touches an array's VRAM: a page fault, a write-back, a bulk call, a job.
///
/// It is given its tasks, takes its claims, and is started. When every claim is granted, the tasks
/// run, stage by stage, and within a stage side by side where their lanes differ. Then it ends:
/// `onSettle`, the claims are released, `onDone`, and waiters wake. No step needs JavaScript, so
/// any thread may wait for any operation. One that has claims must be started or cancelled,
/// whatever happens.
class Operation : public std::enable_shared_from_this<Operation>, Immovable {
 public:
  using Callback = std::function<void(const std::optional<Error>&)>;

  void addTask(Task task) { tasks_.push_back(std::move(task)); }
  /// The tasks added from now on begin when all earlier ones have ended.
  void addStage() { stageStarts_.push_back(tasks_.size()); }
  /// Runs while the claims are still held.
  void onSettle(Callback callback) { onSettle_ = std::move(callback); }
  /// Runs when the operation no longer touches any array or any caller's memory.
  void onDone(Callback callback) { onDone_ = std::move(callback); }

  /// One that has tasks never ends on this thread, so the caller may hold a lock that its end
  /// takes.
  void start();
  /// Starts it, on this thread if nothing is in its way, and waits. Throws its failure.
  void run();
  void wait();
  /// Records the first failure. Tasks that have not begun are then skipped.
  void fail(const Error& error);
  /// Fails an operation that has all its claims, and ends it without waiting for its claims or for
  /// busy lanes. Only a task that is running already still has to return.
  void cancel();
  /// False while it waits for its claims.
  bool hasBegun() const { return begun_; }
  /// A long task may poll this, to stop early when it was cancelled.
  bool hasFailed() const { return failed_; }
  std::optional<Error> error();

  /// Waits until no operation is running in the whole process.
  static void waitForAll();

 private:
  friend class ClaimQueue;
  void noteClaim(ClaimQueue& queue);
  /// That of the queues through which it writes, which is the same on all its cards.
  StreamRole role() const { return tasks_.empty() ? StreamRole::Store : tasks_[0].lane->role(); }
  bool hasTasks() const { return !tasks_.empty(); }
  /// Makes it take one more call of `start` to begin.
  void holdBack() { ++holds_; }

  friend class Lane;
  bool isBrief(u64 task) const { return tasks_[task].brief; }
  void runTask(u64 task, Workbench& workbench);
  void endTask();

  /// Only the first call does anything.
  void begin(bool mayRunHere);
  void dispatchStage(bool mayRunHere);
  void end();

  std::vector<Task> tasks_;
  std::vector<u64> stageStarts_;
  /// The first task that no lane has been given yet.
  u64 nextTask_ = 0;
  std::vector<ClaimQueue*> queues_;
  Callback onSettle_;
  Callback onDone_;
  std::atomic<u64> holds_ = 1;
  std::atomic<u64> unfinished_ = 0;
  std::atomic<bool> begun_ = false;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> ended_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::optional<Error> error_;
};

using OperationPtr = std::shared_ptr<Operation>;

/// Runs one task that needs no claims, waits for it, and throws its failure.
void runOn(Lane& lane, std::function<void(Workbench&)> run);

}  // namespace vma

#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "engine/spin.h"
#include "engine/workbench.h"

namespace vma {

class Operation;

/// One of a card's engines: a workbench, and threads that take turns to run tasks on it and sleep
/// when idle.
/// A lane lives as long as the process.
class Lane : Immovable {
 public:
  /// One task of an operation.
  struct Entry {
    std::shared_ptr<Operation> operation;
    u64 task = 0;
  };

  Lane(Device& device, StreamRole role, const StoragePolicy& policy, const char* threadName,
       u32 threads = 1);

  StreamRole role() const { return workbench_.role(); }
  bool isInUse() const { return inUse_.load(std::memory_order_relaxed); }

  /// When a task last ended here.
  std::chrono::steady_clock::time_point lastUse() const { return lastUse_; }

  /// Starts the threads. It is called before any task is posted, so that posting can't fail.
  void open();
  void post(Entry entry);
  /// Ends the tasks of a failed operation that are still waiting here, without running them.
  void withdraw(Operation& operation);
  /// A task is about to come, so one thread stays awake for a moment, or wakes now.
  void expectTask();
  /// If the lane is idle, runs the task on the calling thread, which saves two wake-ups.
  bool tryRunHere(const Entry& entry);

 private:
  [[noreturn]] void serve();
  std::unique_lock<BriefMutex> awaitWork();
  std::vector<Entry> takeEntries();
  void run(std::span<const Entry> entries);
  void leave();
  void announceWork(std::unique_lock<BriefMutex>& lock);

  Workbench workbench_;
  const char* threadName_;
  const u32 threads_;
  BriefMutex mutex_;
  std::condition_variable_any wake_;
  std::deque<Entry> waiting_;
  u32 started_ = 0;
  std::atomic<bool> inUse_ = false;
  std::atomic<std::chrono::steady_clock::time_point> lastUse_{};
  bool expectsTask_ = false;
  /// Tasks are waiting and the workbench is free. It is atomic for the thread's spin.
  std::atomic<bool> hasWork_ = false;
  /// Threads that will look for work again before they sleep.
  std::atomic<u32> spinning_ = 0;
};

}  // namespace vma

#pragma once

#include <atomic>
#include <shared_mutex>

#include "base/types.h"
#include "device/opencl/api.h"

namespace vma::cl {

/// One in-order queue, for any number of streams.
///
/// A queue takes timestamps only if it was made to, and then every command pays for them. So there
/// are two, one in use at a time, and the first command after a recording starts or ends changes
/// over. It drains the old queue first, which keeps the order.
class SharedQueue : Immovable {
 public:
  /// While this lives, there is no change-over.
  struct Turn {
    QueueId id;
    bool timed;
    std::shared_lock<std::shared_mutex> lock;
  };

  SharedQueue(ContextId context, DeviceId device);

  /// Where the next command goes.
  Turn take();
  /// The queue that holds every unfinished command.
  QueueId current() const { return current_; }

 private:
  void changeOver(bool timed);

  ContextId context_;
  DeviceId device_;
  Handle<QueueId> plain_;
  /// Made for the first recording.
  Handle<QueueId> timed_;
  std::atomic<QueueId> current_;
  std::shared_mutex mutex_;
};

}  // namespace vma::cl

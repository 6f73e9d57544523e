#include "device/opencl/shared_queue.h"

#include <mutex>

#include "device/trace.h"

namespace vma::cl {

SharedQueue::SharedQueue(ContextId context, DeviceId device)
    : context_(context),
      device_(device),
      plain_(create("clCreateCommandQueue", api().CreateCommandQueue, context, device, 0)),
      current_(plain_.get()) {}

SharedQueue::Turn SharedQueue::take() {
  for (;;) {
    const bool timed = trace::Recording::isOn();
    std::shared_lock lock(mutex_);
    if (timed == (current_ != plain_.get())) return {current_, timed, std::move(lock)};
    lock.unlock();
    changeOver(timed);
  }
}

void SharedQueue::changeOver(bool timed) {
  const std::lock_guard lock(mutex_);
  if (!timed_) {
    timed_ = create("clCreateCommandQueue", api().CreateCommandQueue, context_, device_,
                    QUEUE_PROFILING_ENABLE);
  }
  check(api().Finish(current_), "clFinish");
  current_ = timed ? timed_.get() : plain_.get();
}

}  // namespace vma::cl

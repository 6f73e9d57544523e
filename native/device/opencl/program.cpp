#include "device/opencl/program.h"

#include <algorithm>

namespace vma::cl {
namespace {

void setArgument(KernelId kernel, Uint position, const KernelArgument& argument) {
  if (const auto* value = std::get_if<ConstBytes>(&argument)) {
    check(api().SetKernelArg(kernel, position, value->size(), value->data()), "clSetKernelArg");
    return;
  }
  const Buffer* buffer = std::get<const Buffer*>(argument);
  MemId memory = buffer != nullptr ? OpenClBuffer::idOf(*buffer) : nullptr;
  check(api().SetKernelArg(kernel, position, sizeof(MemId), &memory), "clSetKernelArg");
}

}  // namespace

OpenClProgram::OpenClProgram(ContextId context, DeviceId device, const std::string& source,
                             const std::string& options)
    : device_(device), code_(std::make_shared<OpenClCode>(context, device, source, options)) {}

u64 OpenClProgram::maxWorkGroupSize(const std::string& kernel) {
  const std::lock_guard lock(mutex_);
  return query<Size>("clGetKernelWorkGroupInfo", api().GetKernelWorkGroupInfo, find(kernel),
                     device_, KERNEL_WORK_GROUP_SIZE);
}

Handle<EventId> OpenClProgram::enqueue(QueueId queue, const std::string& kernel,
                                       std::span<const KernelArgument> arguments, Grid grid) {
  const std::lock_guard lock(mutex_);
  KernelId id = find(kernel);
  for (Uint position = 0; position < arguments.size(); ++position) {
    setArgument(id, position, arguments[position]);
  }
  const Size local = grid.groupSize;
  const Size global = grid.groups * grid.groupSize;
  EventId event = nullptr;
  check(api().EnqueueNDRangeKernel(queue, id, 1, nullptr, &global, &local, 0, nullptr, &event),
        "clEnqueueNDRangeKernel");
  return Handle<EventId>(event);
}

KernelId OpenClProgram::find(const std::string& kernel) {
  Handle<KernelId>& known = kernels_[kernel];
  if (!known) known = create("clCreateKernel", api().CreateKernel, code_->id(), kernel.c_str());
  return known.get();
}

std::shared_ptr<Program> ProgramCache::get(const std::string& source, const std::string& options) {
  std::unique_lock lock(mutex_);
  const auto known = std::find_if(
      newestFirst_.begin(), newestFirst_.end(),
      [&](const Entry& entry) { return entry.options == options && entry.source == source; });
  if (known != newestFirst_.end()) {
    newestFirst_.splice(newestFirst_.begin(), newestFirst_, known);
    return known->program;
  }

  lock.unlock();  // A build takes up to seconds; at worst, two threads build the same text.
  auto program = std::make_shared<OpenClProgram>(context_, device_, source, options);
  lock.lock();
  newestFirst_.push_front({source, options, program});
  if (newestFirst_.size() > kCapacity) newestFirst_.pop_back();
  return program;
}

}  // namespace vma::cl

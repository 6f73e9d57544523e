#include "device/opencl/program.h"

#include <algorithm>
#include <limits>
#include <sstream>

#include "base/error.h"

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

// Without -w, PoCL prints a count of its warnings on the process's stderr.
const char* buildOptions(Optimizer optimizer) {
  return optimizer == Optimizer::On ? "-w" : "-w -cl-opt-disable";
}

/// A C expression for slab `n`, by binary search.
std::string choiceAmong(Range slabs) {  // NOLINT(misc-no-recursion)
  if (slabs.size() == 1) return "s" + std::to_string(slabs.begin);
  const u64 middle = slabs.begin + slabs.size() / 2;
  return "((n) < " + std::to_string(middle) + " ? " + choiceAmong({slabs.begin, middle}) + " : " +
         choiceAmong({middle, slabs.end}) + ")";
}

}  // namespace

std::string slabMacros(u64 count) {
  std::string parameters = "global Type* s0";
  for (u64 n = 1; n < count; ++n) {
    parameters += ", global Type* s" + std::to_string(n);
  }
  return "#define SLABS " + std::to_string(count) + "\n#define SLAB_PARAMETERS(Type) " +
         parameters + "\n#define SLAB(n) " + choiceAmong({0, count}) + "\n";
}

OpenClProgram::OpenClProgram(ContextId context, DeviceId device, const std::string& source,
                             Optimizer optimizer)
    : code_(std::make_shared<OpenClCode>(context, device, source, buildOptions(optimizer))),
      limits_{std::numeric_limits<u32>::max(), 0} {
  std::istringstream names(
      queryText("clGetProgramInfo", api().GetProgramInfo, code_->id(), PROGRAM_KERNEL_NAMES));
  for (std::string name; std::getline(names, name, ';');) {
    Handle<KernelId> kernel =
        create("clCreateKernel", api().CreateKernel, code_->id(), name.c_str());
    const char* call = "clGetKernelWorkGroupInfo";
    const auto ask = api().GetKernelWorkGroupInfo;
    const auto groupSize = query<Size>(call, ask, kernel.get(), device, KERNEL_WORK_GROUP_SIZE);
    const auto localBytes = query<u64>(call, ask, kernel.get(), device, KERNEL_LOCAL_MEM_SIZE);
    limits_.groupSize = std::min<u64>(limits_.groupSize, groupSize);
    limits_.localBytes = std::max(limits_.localBytes, localBytes);
    kernels_[name].handle = std::move(kernel);
  }
  // NVIDIA's driver crashes on such a program. This lets tests on other drivers find one.
  require(!kernels_.empty(), "a program with a kernel");
}

Handle<EventId> OpenClProgram::enqueue(QueueId queue, const std::string& kernel,
                                       std::span<const KernelArgument> arguments, Grid grid) {
  const auto known = kernels_.find(kernel);
  require(known != kernels_.end(), "a kernel of this program");
  KernelId id = known->second.handle.get();
  const std::lock_guard lock(mutex_);
  std::vector<std::optional<u64>>& buffers = known->second.buffers;
  buffers.resize(arguments.size());
  for (Uint position = 0; position < arguments.size(); ++position) {
    const auto* buffer = std::get_if<const Buffer*>(&arguments[position]);
    const auto serial =
        buffer != nullptr ? std::optional(OpenClBuffer::serialOf(*buffer)) : std::nullopt;
    if (serial && serial == buffers[position]) continue;
    buffers[position].reset();
    setArgument(id, position, arguments[position]);
    buffers[position] = serial;
  }
  const Size local = grid.groupSize;
  const Size global = grid.groups * grid.groupSize;
  const Size offset = grid.firstGroup * grid.groupSize;
  EventId event = nullptr;
  check(api().EnqueueNDRangeKernel(queue, id, 1, &offset, &global, &local, 0, nullptr, &event),
        "clEnqueueNDRangeKernel");
  return Handle<EventId>(event);
}

std::shared_ptr<Program> ProgramCache::find(const std::string& source, Optimizer optimizer) {
  const std::lock_guard lock(mutex_);
  const auto known = std::find_if(
      newestFirst_.begin(), newestFirst_.end(),
      [&](const Entry& entry) { return entry.optimizer == optimizer && entry.source == source; });
  if (known == newestFirst_.end()) return nullptr;
  newestFirst_.splice(newestFirst_.begin(), newestFirst_, known);
  return known->program;
}

// A build takes up to seconds, and holds no lock. At worst, two threads build the same text.
std::shared_ptr<Program> ProgramCache::get(const std::string& source, Optimizer optimizer) {
  if (std::shared_ptr<Program> known = find(source, optimizer)) return known;
  auto program = std::make_shared<OpenClProgram>(context_, device_, source, optimizer);
  const std::lock_guard lock(mutex_);
  newestFirst_.push_front({source, optimizer, program});
  if (newestFirst_.size() > kCapacity) newestFirst_.pop_back();
  return program;
}

}  // namespace vma::cl

#pragma once

#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "device/device.h"
#include "device/opencl/api.h"
#include "device/opencl/compiled_code.h"

namespace vma::cl {

class OpenClBuffer : public Buffer {
 public:
  OpenClBuffer(Handle<MemId> memory, u64 size) : Buffer(size), memory_(std::move(memory)) {}

  static MemId idOf(const Buffer& buffer) {
    return static_cast<const OpenClBuffer&>(buffer).memory_.get();
  }
  /// Unlike its id, no later buffer gets the same. A null pointer's is 0.
  static u64 serialOf(const Buffer* buffer) {
    return buffer == nullptr ? 0 : static_cast<const OpenClBuffer*>(buffer)->serial_;
  }

 private:
  static inline std::atomic<u64> lastSerial = 0;

  Handle<MemId> memory_;
  const u64 serial_ = ++lastSerial;
};

class OpenClProgram final : public Program {
 public:
  /// Throws Code::KernelBuild with the compiler's log as its message.
  OpenClProgram(ContextId context, DeviceId device, const std::string& source, Optimizer optimizer);

  KernelLimits limits() const override { return limits_; }
  Handle<EventId> enqueue(QueueId queue, const std::string& kernel,
                          std::span<const KernelArgument> arguments, Grid grid);
  const std::shared_ptr<const OpenClCode>& code() const { return code_; }

 private:
  struct Kernel {
    Handle<KernelId> handle;
    /// The serial of the buffer that each argument was last set to. Most launches have the same
    /// slabs as the one before.
    std::vector<std::optional<u64>> buffers;
  };

  std::shared_ptr<const OpenClCode> code_;
  /// A kernel's arguments are its state, so setting them and launching are one critical section.
  std::mutex mutex_;
  std::map<std::string, Kernel> kernels_;
  KernelLimits limits_;
};

/// OpenCL 1.2 has no pointers to buffers, so each slab is an argument of its own. This defines
/// SLABS, SLAB_PARAMETERS(Type) and SLAB(n) for a kernel that takes `count` of them.
std::string slabMacros(u64 count);

/// The programs most recently built on one device, so that worker threads share one build.
class ProgramCache {
 public:
  ProgramCache(ContextId context, DeviceId device) : context_(context), device_(device) {}

  /// Null if it has none.
  std::shared_ptr<Program> find(const std::string& source, Optimizer optimizer);
  std::shared_ptr<Program> get(const std::string& source, Optimizer optimizer);

 private:
  static constexpr u64 kCapacity = 256;

  struct Entry {
    std::string source;
    Optimizer optimizer;
    std::shared_ptr<Program> program;
  };

  ContextId context_;
  DeviceId device_;
  std::mutex mutex_;
  std::list<Entry> newestFirst_;
};

}  // namespace vma::cl

#include "device/opencl/opencl_device.h"

#include <deque>
#include <mutex>

#include "base/platform.h"
#include "device/opencl/free_memory.h"
#include "device/opencl/mapping.h"
#include "device/opencl/program.h"
#include "device/opencl/stream.h"
#include "device/opencl/waiting_kernel.h"
#include "storage_cl.h"  // Made from storage.cl by scripts/embed-kernel.js.

namespace vma::cl {
namespace {

Handle<ContextId> makeContext(const Found& device) {
  const std::array<std::intptr_t, 3> properties{
      CONTEXT_PLATFORM, reinterpret_cast<std::intptr_t>(device.platform), 0};
  return create("clCreateContext", api().CreateContext, properties.data(), 1, &device.id, nullptr,
                nullptr);
}

Handle<QueueId> makeQueue(ContextId context, DeviceId device) {
  return create("clCreateCommandQueue", api().CreateCommandQueue, context, device, 0);
}

/// What a device holds once it is in use.
struct Connection {
  explicit Connection(const Found& device)
      : context(makeContext(device)),
        pinning(makeQueue(context.get(), device.id)),
        programs(context.get(), device.id),
        freeMemory(device) {
    for (u64 role = 0; role < kStreamRoles; ++role) {
      queues.emplace_back(context.get(), device.id);
    }
  }

  Handle<ContextId> context;
  /// By role.
  std::deque<SharedQueue> queues;
  /// Apart from the others, so that pinning never waits behind a long copy or kernel.
  Handle<QueueId> pinning;
  ProgramCache programs;
  FreeMemoryGauge freeMemory;
};

class OpenClDevice final : public Device {
 public:
  explicit OpenClDevice(Found found) : found_(std::move(found)) {}

  const DeviceInfo& info() const override { return found_.info; }

  // The context takes VRAM itself, so it is made before the question is asked.
  std::optional<u64> reportedFreeBytes() override { return connect().freeMemory.read(); }

  std::unique_ptr<Buffer> allocate(u64 size) override {
    return std::make_unique<OpenClBuffer>(
        create("clCreateBuffer", api().CreateBuffer, connect().context.get(), MEM_READ_WRITE, size,
               nullptr),
        size);
  }

  std::unique_ptr<Buffer> allocateMapped(u64 size) override {
    const Connection& connection = connect();
    return cl::allocateMapped(found_, connection.context.get(), connection.pinning.get(), size);
  }

  std::unique_ptr<Pin> pin(Bytes memory) override {
    if (memory.size() > info().maxBufferBytes) return nullptr;
    const Connection& connection = connect();
    return pinMemory(connection.context.get(), connection.pinning.get(), memory);
  }

  std::unique_ptr<Stream> openStream(StreamRole role, Optimizer optimizer) override {
    Connection& connection = connect();
    SharedQueue& queue = connection.queues[static_cast<u64>(role)];
    const std::string source = slabMacros(OpenClStream::kSlabWindow) + kStorageSource;
    StoragePrograms storage{compile("#define NARROW\n" + source, optimizer),
                            compile(source, optimizer)};
    return std::make_unique<OpenClStream>(queue, std::move(storage), info());
  }

  std::unique_ptr<WaitingKernel> openWaitingKernel(std::span<Buffer* const> slabs) override {
    return makeWaitingKernel(*this, makeQueue(connect().context.get(), found_.id), slabs);
  }

  void rehearseCompile(const std::string& source, Optimizer optimizer) override {
    if (!hasExtension(info(), "cl_nv_compiler_options")) return;
    if (connect().programs.find(source, optimizer)) return;
    const Handle<ContextId> context = makeContext(found_);
    const OpenClProgram program(context.get(), found_.id, source, optimizer);
  }

  std::shared_ptr<Program> compile(const std::string& source, Optimizer optimizer) override {
    return connect().programs.get(source, optimizer);
  }

 private:
  Connection& connect() {
    const std::lock_guard lock(mutex_);
    if (!connection_) {
      const platform::SignalGuard signals;
      connection_ = std::make_unique<Connection>(found_);
    }
    return *connection_;
  }

  const Found found_;
  std::mutex mutex_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace

std::shared_ptr<Device> makeDevice(Found found) {
  return std::make_shared<OpenClDevice>(std::move(found));
}

}  // namespace vma::cl

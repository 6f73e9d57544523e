#include "device/opencl/opencl_device.h"

#include <mutex>

#include "base/platform.h"
#include "device/opencl/free_memory.h"
#include "device/opencl/program.h"
#include "device/opencl/stream.h"
#include "storage_cl.h"  // Made from storage.cl by scripts/embed-kernel.js.

namespace vma::cl {
namespace {

/// OpenCL has no call to pin memory. Drivers pin what a USE_HOST_PTR buffer wraps while it is
/// mapped, and then copy to and from those addresses at the link's full rate.
class OpenClPin final : public Pin {
 public:
  OpenClPin(ContextId context, QueueId queue, Bytes memory)
      : queue_(queue),
        buffer_(create("clCreateBuffer", api().CreateBuffer, context,
                       MEM_READ_WRITE | MEM_USE_HOST_PTR, memory.size(), memory.data())) {
    Int status = SUCCESS;
    mapping_ = api().EnqueueMapBuffer(queue, buffer_.get(), /*blocking*/ 1, MAP_READ | MAP_WRITE, 0,
                                      memory.size(), 0, nullptr, nullptr, &status);
    check(status, "clEnqueueMapBuffer");
  }

  ~OpenClPin() override {
    checkInCleanup(
        api().EnqueueUnmapMemObject(queue_, buffer_.get(), mapping_, 0, nullptr, nullptr),
        "clEnqueueUnmapMemObject");
    checkInCleanup(api().Finish(queue_), "clFinish");
  }

 private:
  QueueId queue_;
  Handle<MemId> buffer_;
  void* mapping_ = nullptr;
};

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
        reading(context.get(), device.id),
        writing(context.get(), device.id),
        pinning(makeQueue(context.get(), device.id)),
        programs(context.get(), device.id),
        freeMemory(device) {}

  Handle<ContextId> context;
  SharedQueue reading;
  SharedQueue writing;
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

  std::unique_ptr<Pin> pin(Bytes memory) override {
    if (memory.size() > info().maxBufferBytes) return nullptr;
    const Connection& connection = connect();
    return std::make_unique<OpenClPin>(connection.context.get(), connection.pinning.get(), memory);
  }

  std::unique_ptr<Stream> openStream(StreamRole role, Optimizer optimizer) override {
    Connection& connection = connect();
    SharedQueue& queue = role == StreamRole::Reading ? connection.reading : connection.writing;
    StoragePrograms storage{compile(std::string("#define NARROW\n") + kStorageSource, optimizer),
                            compile(kStorageSource, optimizer)};
    return std::make_unique<OpenClStream>(queue, std::move(storage), info());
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

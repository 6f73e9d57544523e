#include "device/opencl/mapping.h"

namespace vma::cl {
namespace {

// From the extension cl_nv_create_buffer, which Khronos's headers don't have.
using CreateBufferNv = MemId (*)(ContextId, Flags, Flags, Size, void*, Int*);
constexpr Flags kLocationHostNv = 1;

/// Keeps all of a buffer mapped.
class Mapping : Immovable {
 public:
  Mapping(QueueId queue, MemId memory, u64 size) : queue_(queue), memory_(memory) {
    Int status = SUCCESS;
    void* address = api().EnqueueMapBuffer(queue, memory, /*blocking*/ 1, MAP_READ | MAP_WRITE, 0,
                                           size, 0, nullptr, nullptr, &status);
    check(status, "clEnqueueMapBuffer");
    bytes_ = {static_cast<std::byte*>(address), size};
  }

  ~Mapping() {
    checkInCleanup(api().EnqueueUnmapMemObject(queue_, memory_, bytes_.data(), 0, nullptr, nullptr),
                   "clEnqueueUnmapMemObject");
    checkInCleanup(api().Finish(queue_), "clFinish");
  }

  Bytes bytes() const { return bytes_; }

 private:
  QueueId queue_;
  MemId memory_;
  Bytes bytes_;
};

class OpenClPin final : public Pin {
 public:
  OpenClPin(ContextId context, QueueId queue, Bytes memory)
      : buffer_(create("clCreateBuffer", api().CreateBuffer, context,
                       MEM_READ_WRITE | MEM_USE_HOST_PTR, memory.size(), memory.data())),
        mapping_(queue, buffer_.get(), memory.size()) {}

 private:
  Handle<MemId> buffer_;
  Mapping mapping_;
};

class MappedBuffer final : public OpenClBuffer {
 public:
  MappedBuffer(Handle<MemId> memory, QueueId queue, u64 size)
      : OpenClBuffer(std::move(memory), size), mapping_(queue, idOf(*this), size) {}

  Bytes mappedBytes() const override { return mapping_.bytes(); }

 private:
  Mapping mapping_;
};

Handle<MemId> createOnHost(const Found& device, ContextId context, u64 size) {
  if (device.info.kind == DeviceKind::Cpu) {
    return create("clCreateBuffer", api().CreateBuffer, context,
                  MEM_READ_WRITE | MEM_ALLOC_HOST_PTR, size, nullptr);
  }
  if (!hasExtension(device.info, "cl_nv_create_buffer")) return nullptr;
  const char* name = "clCreateBufferNV";
  void* function = api().GetExtensionFunctionAddressForPlatform(device.platform, name);
  if (function == nullptr) return nullptr;
  return create(name, reinterpret_cast<CreateBufferNv>(function), context, MEM_READ_WRITE,
                kLocationHostNv, size, nullptr);
}

}  // namespace

std::unique_ptr<Pin> pinMemory(ContextId context, QueueId queue, Bytes memory) {
  return std::make_unique<OpenClPin>(context, queue, memory);
}

std::unique_ptr<Buffer> allocateMapped(const Found& device, ContextId context, QueueId queue,
                                       u64 size) {
  Handle<MemId> memory = createOnHost(device, context, size);
  if (!memory) return nullptr;
  return std::make_unique<MappedBuffer>(std::move(memory), queue, size);
}

}  // namespace vma::cl

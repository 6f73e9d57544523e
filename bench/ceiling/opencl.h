// The least OpenCL that the measurements need: owned handles, a device found by name, pinned
// memory.
#pragma once

#ifdef __APPLE__
#include <OpenCL/opencl.h>
#else
#include <CL/cl.h>
#endif

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <type_traits>

namespace ceiling {

// Throws unless `status` is CL_SUCCESS.
void Check(cl_int status, const char* call);

template <auto kRelease>
struct Releaser {
  void operator()(auto* handle) const { kRelease(handle); }
};
template <typename Handle, auto kRelease>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<kRelease>>;

using Buffer = Owned<cl_mem, clReleaseMemObject>;
using Kernel = Owned<cl_kernel, clReleaseKernel>;
using Queue = Owned<cl_command_queue, clReleaseCommandQueue>;

class Device {
 public:
  // Opens the first device of exactly this name, on any platform.
  explicit Device(const std::string& name);

  size_t MaxBufferBytes() const;
  Buffer NewBuffer(size_t bytes, cl_mem_flags flags = CL_MEM_READ_WRITE) const;
  // Host memory that kernels use where it lies, or null if the driver has no such thing.
  Buffer NewHostBuffer(size_t bytes) const;
  Kernel NewKernel(const char* source, const char* name) const;
  Queue NewQueue() const;

 private:
  cl_device_id id_;
  Owned<cl_context, clReleaseContext> context_;
};

// Host memory that the driver allocated itself, and so can reach by DMA.
class PinnedMemory {
 public:
  PinnedMemory(const Device& device, size_t bytes);
  PinnedMemory(const Device& device, Buffer buffer, size_t bytes);
  ~PinnedMemory();
  PinnedMemory(const PinnedMemory&) = delete;
  PinnedMemory& operator=(const PinnedMemory&) = delete;

  std::span<std::byte> Bytes() const { return bytes_; }
  cl_mem Memory() const { return buffer_.get(); }

 private:
  Queue queue_;
  Buffer buffer_;
  std::span<std::byte> bytes_;
};

void Read(const Queue& queue, const Buffer& from, size_t offset, std::span<std::byte> to,
          cl_bool blocking = CL_TRUE);
void Write(const Queue& queue, const Buffer& to, size_t offset, std::span<const std::byte> from,
           cl_bool blocking = CL_TRUE);
void Flush(const Queue& queue);
void Finish(const Queue& queue);

}  // namespace ceiling

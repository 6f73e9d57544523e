#include "opencl.h"

#include <array>
#include <stdexcept>
#include <utility>
#include <vector>

namespace ceiling {
namespace {

std::string NameOf(cl_device_id device) {
  std::array<char, 1024> text{};
  Check(clGetDeviceInfo(device, CL_DEVICE_NAME, text.size() - 1, text.data(), nullptr),
        "clGetDeviceInfo");
  const std::string name = text.data();
  const size_t first = name.find_first_not_of(' ');  // Some drivers pad the name.
  if (first == std::string::npos) return "";
  return name.substr(first, name.find_last_not_of(' ') + 1 - first);
}

// A platform that fails to answer counts as empty.
std::vector<cl_device_id> AllDevices() {
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl_platform_id> platforms(count);
  Check(clGetPlatformIDs(count, platforms.data(), nullptr), "clGetPlatformIDs");

  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    std::vector<cl_device_id> found(count);
    Check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, found.data(), nullptr),
          "clGetDeviceIDs");
    devices.insert(devices.end(), found.begin(), found.end());
  }
  return devices;
}

cl_device_id FindDevice(const std::string& name) {
  std::string others;
  for (cl_device_id device : AllDevices()) {
    if (NameOf(device) == name) return device;
    others += "\n  " + NameOf(device);
  }
  throw std::runtime_error("No OpenCL device is named \"" + name +
                           "\". Found:" + (others.empty() ? " none" : others));
}

}  // namespace

void Check(cl_int status, const char* call) {
  if (status == CL_SUCCESS) return;
  throw std::runtime_error(std::string(call) + " failed with status " + std::to_string(status));
}

Device::Device(const std::string& name) : id_(FindDevice(name)) {
  cl_int status = CL_SUCCESS;
  context_.reset(clCreateContext(nullptr, 1, &id_, nullptr, nullptr, &status));
  Check(status, "clCreateContext");
}

size_t Device::MaxBufferBytes() const {
  cl_ulong bytes = 0;
  Check(clGetDeviceInfo(id_, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof bytes, &bytes, nullptr),
        "clGetDeviceInfo");
  return bytes;
}

Buffer Device::NewBuffer(size_t bytes, cl_mem_flags flags) const {
  cl_int status = CL_SUCCESS;
  Buffer buffer(clCreateBuffer(context_.get(), flags, bytes, nullptr, &status));
  Check(status, "clCreateBuffer");
  return buffer;
}

Buffer Device::NewHostBuffer(size_t bytes) const {
  using Create = cl_mem (*)(cl_context, cl_mem_flags, cl_bitfield, size_t, void*, cl_int*);
  constexpr cl_bitfield kLocationHost = 1;
  cl_platform_id platform = nullptr;
  Check(clGetDeviceInfo(id_, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, nullptr),
        "clGetDeviceInfo");
  void* function = clGetExtensionFunctionAddressForPlatform(platform, "clCreateBufferNV");
  if (function == nullptr) return nullptr;
  cl_int status = CL_SUCCESS;
  Buffer buffer(reinterpret_cast<Create>(function)(context_.get(), CL_MEM_READ_WRITE, kLocationHost,
                                                   bytes, nullptr, &status));
  Check(status, "clCreateBufferNV");
  return buffer;
}

Kernel Device::NewKernel(const char* source, const char* name) const {
  cl_int status = CL_SUCCESS;
  const Owned<cl_program, clReleaseProgram> program(
      clCreateProgramWithSource(context_.get(), 1, &source, nullptr, &status));
  Check(status, "clCreateProgramWithSource");
  Check(clBuildProgram(program.get(), 1, &id_, "", nullptr, nullptr), "clBuildProgram");
  Kernel kernel(clCreateKernel(program.get(), name, &status));
  Check(status, "clCreateKernel");
  return kernel;
}

Queue Device::NewQueue() const {
  cl_int status = CL_SUCCESS;
  Queue queue(clCreateCommandQueue(context_.get(), id_, 0, &status));
  Check(status, "clCreateCommandQueue");
  return queue;
}

PinnedMemory::PinnedMemory(const Device& device, size_t bytes)
    : PinnedMemory(device, device.NewBuffer(bytes, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR),
                   bytes) {}

PinnedMemory::PinnedMemory(const Device& device, Buffer buffer, size_t bytes)
    : queue_(device.NewQueue()), buffer_(std::move(buffer)) {
  cl_int status = CL_SUCCESS;
  void* data = clEnqueueMapBuffer(queue_.get(), buffer_.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                  0, bytes, 0, nullptr, nullptr, &status);
  Check(status, "clEnqueueMapBuffer");
  bytes_ = {static_cast<std::byte*>(data), bytes};
}

PinnedMemory::~PinnedMemory() {
  // Nothing can be done about a failure here, and the buffer is released either way.
  clEnqueueUnmapMemObject(queue_.get(), buffer_.get(), bytes_.data(), 0, nullptr, nullptr);
  clFinish(queue_.get());
}

void Read(const Queue& queue, const Buffer& from, size_t offset, std::span<std::byte> to,
          cl_bool blocking) {
  Check(clEnqueueReadBuffer(queue.get(), from.get(), blocking, offset, to.size(), to.data(), 0,
                            nullptr, nullptr),
        "clEnqueueReadBuffer");
}

void Write(const Queue& queue, const Buffer& to, size_t offset, std::span<const std::byte> from,
           cl_bool blocking) {
  Check(clEnqueueWriteBuffer(queue.get(), to.get(), blocking, offset, from.size(), from.data(), 0,
                             nullptr, nullptr),
        "clEnqueueWriteBuffer");
}

void Flush(const Queue& queue) {
  Check(clFlush(queue.get()), "clFlush");
}

void Finish(const Queue& queue) {
  Check(clFinish(queue.get()), "clFinish");
}

}  // namespace ceiling

#include "device/opencl/api.h"

#include <atomic>
#include <cstdio>
#include <mutex>

#include "base/error.h"
#include "base/platform.h"

namespace vma::cl {
namespace {

template <typename Function>
void bind(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(platform::findSymbol(library, name));
  if (function == nullptr) {
    throw Error(Code::Unsupported, std::string("The OpenCL library lacks ") + name);
  }
}

Api load() {
  void* library = platform::loadLibrary(platform::Library::OpenCl);
  if (library == nullptr) throw Error(Code::Unsupported, "No OpenCL library is installed");
  Api loaded;
#define VMA_CL_BIND(name, ...) bind(library, "cl" #name, loaded.name);
  VMA_CL_FUNCTIONS(VMA_CL_BIND)
#undef VMA_CL_BIND
  return loaded;
}

const char* statusName(Int status) {
  switch (status) {
#define VMA_CL_NAME(name, value) \
  case name:                     \
    return "CL_" #name;
    VMA_CL_STATUSES(VMA_CL_NAME)
#undef VMA_CL_NAME
    default:
      return "an uncommon status";
  }
}

Api& functions() {
  static Api loaded = load();
  return loaded;
}

}  // namespace

const Api& api() {
  return functions();
}

void serializeCalls() {
  static const Api direct = functions();
  static std::mutex calling;
#define VMA_CL_SERIALIZE(name, ...)          \
  functions().name = [](auto... arguments) { \
    const std::lock_guard alone(calling);    \
    return direct.name(arguments...);        \
  };
  VMA_CL_FUNCTIONS(VMA_CL_SERIALIZE)
#undef VMA_CL_SERIALIZE
}

void check(Int status, const char* call) {
  if (status == SUCCESS) return;
  const bool outOfMemory = status == MEM_OBJECT_ALLOCATION_FAILURE || status == OUT_OF_HOST_MEMORY;
  throw Error(outOfMemory ? Code::OutOfMemory : Code::Device, std::string(call) + " failed with " +
                                                                  statusName(status) + " (" +
                                                                  std::to_string(status) + ")");
}

void checkInCleanup(Int status, const char* call) noexcept {
  static std::atomic<bool> printed = false;
  if (status == SUCCESS || printed.exchange(true)) return;
  std::fprintf(stderr, "virtual-multi-array: %s failed with %s (%d) during clean-up\n", call,
               statusName(status), status);
}

void Release::operator()(ContextId context) const {
  checkInCleanup(api().ReleaseContext(context), "clReleaseContext");
}

void Release::operator()(QueueId queue) const {
  checkInCleanup(api().ReleaseCommandQueue(queue), "clReleaseCommandQueue");
}

void Release::operator()(MemId memory) const {
  checkInCleanup(api().ReleaseMemObject(memory), "clReleaseMemObject");
}

void Release::operator()(ProgramId program) const {
  checkInCleanup(api().ReleaseProgram(program), "clReleaseProgram");
}

void Release::operator()(KernelId kernel) const {
  checkInCleanup(api().ReleaseKernel(kernel), "clReleaseKernel");
}

void Release::operator()(EventId event) const {
  checkInCleanup(api().ReleaseEvent(event), "clReleaseEvent");
}

}  // namespace vma::cl

#include "device/opencl/compiled_code.h"

#include <random>
#include <utility>

#include "base/error.h"
#include "base/platform.h"
#include "device/opencl/build_log.h"

namespace vma::cl {

OpenClCode::OpenClCode(ContextId context, DeviceId device, std::string source, std::string options)
    : context_(context), device_(device), source_(std::move(source)), options_(std::move(options)) {
  const platform::SignalGuard signals;
  const char* text = source_.data();
  const Size length = source_.size();
  program_ = create("clCreateProgramWithSource", api().CreateProgramWithSource, context, 1, &text,
                    &length);
  const Int status = api().BuildProgram(id(), 1, &device, options_.c_str(), nullptr, nullptr);
  if (status == BUILD_PROGRAM_FAILURE) {
    throw Error(Code::KernelBuild, withOwnLineNumbers(log(), source_));
  }
  check(status, "clBuildProgram");
}

trace::CodeReport OpenClCode::report() const {
  const std::string extensions =
      queryText("clGetDeviceInfo", api().GetDeviceInfo, device_, DEVICE_EXTENSIONS);
  if (extensions.find("cl_nv_device_attribute_query") == std::string::npos) return {};

  const auto number = [&](Uint name) {
    return std::to_string(query<Uint>("clGetDeviceInfo", api().GetDeviceInfo, device_, name));
  };
  return {
      number(DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) + "." + number(DEVICE_COMPUTE_CAPABILITY_MINOR_NV),
      binary(), nvidiaResources()};
}

std::string OpenClCode::log() const {
  return queryText("clGetProgramBuildInfo", api().GetProgramBuildInfo, id(), device_,
                   PROGRAM_BUILD_LOG);
}

// The context has one device, so both of these lists have one entry.
std::string OpenClCode::binary() const {
  const auto size =
      query<Size>("clGetProgramInfo", api().GetProgramInfo, id(), PROGRAM_BINARY_SIZES);
  std::string binary(size, '\0');
  char* target = binary.data();
  check(api().GetProgramInfo(id(), PROGRAM_BINARIES, sizeof target, &target, nullptr),
        "clGetProgramInfo");
  return binary;
}

// Only the log of a verbose build has the register counts, and a build that the driver finds in its
// cache on disk has no log. An extra kernel with a new name keeps it from being found.
std::string OpenClCode::nvidiaResources() const {
  const std::lock_guard lock(resourcesMutex_);
  if (!resources_.empty()) return resources_;
  const std::string extra =
      "\nkernel void uncached_" + std::to_string(std::random_device()()) + "(void) {}\n";
  resources_ = OpenClCode(context_, device_, source_ + extra, options_ + " -cl-nv-verbose").log();
  return resources_;
}

}  // namespace vma::cl

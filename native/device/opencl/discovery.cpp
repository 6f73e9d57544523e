#include "device/opencl/discovery.h"

#include <algorithm>

#include "base/error.h"
#include "base/platform.h"
#include "device/opencl/api.h"

namespace vma::cl {
namespace {

/// Calls a clGet…IDs function twice: for the count, then for the list.
template <typename Id, typename Function, typename... Arguments>
std::vector<Id> listIds(const char* call, Function function, Arguments... arguments) {
  Uint count = 0;
  const Int status = function(arguments..., 0, nullptr, &count);
  if (status == PLATFORM_NOT_FOUND_KHR || status == DEVICE_NOT_FOUND) return {};
  check(status, call);
  std::vector<Id> ids(count);
  if (count > 0) check(function(arguments..., count, ids.data(), nullptr), call);
  return ids;
}

class Properties {
 public:
  Properties(const Api& api, DeviceId device) : api_(api), device_(device) {}

  template <typename T>
  T value(Uint name) const {
    return query<T>("clGetDeviceInfo", api_.GetDeviceInfo, device_, name);
  }

  bool flag(Uint name) const { return value<Uint>(name) != 0; }

  std::string text(Uint name) const {
    return queryText("clGetDeviceInfo", api_.GetDeviceInfo, device_, name);
  }

  /// Nothing where the driver refuses, or answers with zeros.
  template <typename T>
  std::optional<T> identifier(Uint name) const {
    T result{};
    const Int status = api_.GetDeviceInfo(device_, name, sizeof result, &result, nullptr);
    return status == SUCCESS && result != T{} ? std::optional(result) : std::nullopt;
  }

 private:
  const Api& api_;
  DeviceId device_;
};

/// Throws, with the reason, unless the device can run this library's kernels.
void checkUsable(const Properties& device, const std::string& name) {
  const auto refuse = [&](const std::string& reason) {
    throw Error(Code::Unsupported, name + " " + reason);
  };
  if (!device.flag(DEVICE_AVAILABLE)) refuse("is unavailable");
  if (!device.flag(DEVICE_COMPILER_AVAILABLE)) refuse("has no compiler");
  if (!device.flag(DEVICE_ENDIAN_LITTLE)) refuse("is big-endian");
  const std::string language = device.text(DEVICE_OPENCL_C_VERSION);
  if (language.starts_with("OpenCL C 1.0") || language.starts_with("OpenCL C 1.1")) {
    refuse("has only " + language + ", and the kernels need OpenCL C 1.2");
  }
}

Found describe(const Api& api, PlatformId platform, DeviceId id) {
  const Properties device(api, id);
  Found found;
  found.platform = platform;
  found.id = id;

  DeviceInfo& info = found.info;
  info.name = device.text(DEVICE_NAME);
  info.driver = queryText("clGetPlatformInfo", api.GetPlatformInfo, platform, PLATFORM_NAME) + " " +
                device.text(DRIVER_VERSION);
  checkUsable(device, info.name + " (" + info.driver + ")");
  const auto type = device.value<Flags>(DEVICE_TYPE);
  const bool isGpu = (type & DEVICE_TYPE_GPU) != 0;
  info.vendor = device.text(DEVICE_VENDOR);
  info.kind = isGpu ? DeviceKind::Gpu : DeviceKind::Cpu;
  info.sharesRam = !isGpu || device.flag(DEVICE_HOST_UNIFIED_MEMORY);
  info.sharesCores = (type & DEVICE_TYPE_CPU) != 0;
  info.memoryBytes = device.value<u64>(DEVICE_GLOBAL_MEM_SIZE);
  info.maxBufferBytes = device.value<u64>(DEVICE_MAX_MEM_ALLOC_SIZE);
  info.computeUnits = device.value<Uint>(DEVICE_MAX_COMPUTE_UNITS);
  info.maxWorkGroupSize = device.value<Size>(DEVICE_MAX_WORK_GROUP_SIZE);
  info.localMemoryBytes = device.value<u64>(DEVICE_LOCAL_MEM_SIZE);
  info.maxParameterBytes = device.value<Size>(DEVICE_MAX_PARAMETER_SIZE);
  info.extensions = device.text(DEVICE_EXTENSIONS);

  info.suitsWaitingKernels = hasExtension(info, "cl_nv_create_buffer");

  if (hasExtension(info, "cl_khr_device_uuid")) {
    found.uuid = device.identifier<Uuid>(DEVICE_UUID_KHR);
  }
  if (hasExtension(info, "cl_khr_pci_bus_info")) {
    found.pciAddress = device.identifier<PciAddress>(DEVICE_PCI_BUS_INFO_KHR);
  }
  return found;
}

/// Two drivers may show one card under different UUIDs, but one driver's devices that share an
/// address are partitions of a card. Where nothing identifies two devices, both are kept.
bool isSameCard(const Found& a, const Found& b) {
  if (a.id == b.id || (a.uuid && a.uuid == b.uuid)) return true;
  return a.platform != b.platform && a.pciAddress && a.pciAddress == b.pciAddress;
}

/// Runs one step of the search. Its failure is noted, and the search goes on.
template <typename Step>
void attempt(Discovery& discovery, Step step) {
  try {
    step();
  } catch (const Error& error) {
    discovery.problem = discovery.leftOut.emplace_back(error.what());
  }
}

void searchPlatform(const Api& api, PlatformId platform, Discovery& discovery) {
  const Flags types = DEVICE_TYPE_GPU | DEVICE_TYPE_CPU;
  for (DeviceId id : listIds<DeviceId>("clGetDeviceIDs", api.GetDeviceIDs, platform, types)) {
    attempt(discovery, [&] {
      Found found = describe(api, platform, id);
      const auto isTwin = [&](const Found& known) { return isSameCard(known, found); };
      if (std::none_of(discovery.devices.begin(), discovery.devices.end(), isTwin)) {
        discovery.devices.push_back(std::move(found));
      }
    });
  }
}

}  // namespace

Discovery discover(const Api& api) {
  const platform::SignalGuard signals;
  // The Khronos loader cuts this list at its first colon, and child processes then lose drivers.
  const platform::VariableGuard drivers("OCL_ICD_FILENAMES");
  Discovery discovery{{}, "The OpenCL library is installed, but no driver offers a device", {}};
  attempt(discovery, [&] {
    for (PlatformId platform : listIds<PlatformId>("clGetPlatformIDs", api.GetPlatformIDs)) {
      attempt(discovery, [&] { searchPlatform(api, platform, discovery); });
    }
  });
  if (!discovery.devices.empty()) discovery.problem.clear();
  return discovery;
}

bool hasExtension(const DeviceInfo& info, const std::string& name) {
  return (" " + info.extensions + " ").find(" " + name + " ") != std::string::npos;
}

}  // namespace vma::cl

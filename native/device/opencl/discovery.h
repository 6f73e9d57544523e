#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "device/device.h"
#include "device/opencl/declarations.h"

namespace vma::cl {

using Uuid = std::array<unsigned char, 16>;
/// Domain, bus, device and function.
using PciAddress = std::array<Uint, 4>;

/// A device as one platform shows it.
struct Found {
  PlatformId platform = nullptr;
  DeviceId id = nullptr;
  DeviceInfo info;
  std::optional<Uuid> uuid;
  std::optional<PciAddress> pciAddress;
};

struct Discovery {
  std::vector<Found> devices;
  /// Why there is none; empty if there is one.
  std::string problem;
  /// A sentence for each platform or device that was passed over, with the reason.
  std::vector<std::string> leftOut;
};

/// The usable GPUs and CPU devices of all platforms, each physical device once. A platform or a
/// device that is empty, broken or too old is passed over.
Discovery discover(const Api& api);

bool hasExtension(const DeviceInfo& info, const std::string& name);

}  // namespace vma::cl

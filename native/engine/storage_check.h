#pragma once

#include "device/device.h"

namespace vma {

/// Tries a device's zero, fill, scatter and gather on a few bytes of scratch memory, and says how
/// they must be built to give the right answer. Throws Code::Unsupported if no way does.
Optimizer checkStorageKernels(Device& device);

}  // namespace vma

#pragma once

#include <memory>

#include "device/opencl/discovery.h"

namespace vma::cl {

/// Costs nothing until its first use, which makes the context.
std::shared_ptr<Device> makeDevice(Found found);

}  // namespace vma::cl

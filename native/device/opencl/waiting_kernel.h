#pragma once

#include "device/device.h"
#include "device/opencl/api.h"

namespace vma::cl {

/// As `Device::openWaitingKernel`. `queue` is one of the device's, for this kernel alone.
std::unique_ptr<WaitingKernel> makeWaitingKernel(Device& device, Handle<QueueId> queue,
                                                 std::span<Buffer* const> slabs);

}  // namespace vma::cl

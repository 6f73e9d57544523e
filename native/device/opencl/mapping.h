// The two ways in which host memory is shown to a card. Both rest on a buffer that stays mapped.
#pragma once

#include "device/opencl/discovery.h"
#include "device/opencl/program.h"

namespace vma::cl {

/// OpenCL has no call to pin memory. Drivers pin what a USE_HOST_PTR buffer wraps while it is
/// mapped, and then copy to and from those addresses at the link's full rate.
std::unique_ptr<Pin> pinMemory(ContextId context, QueueId queue, Bytes memory);

/// As `Device::allocateMapped`. OpenCL doesn't promise that a kernel and the host see each other's
/// writes to a mapped buffer, so that has to be tested before it is relied on.
std::unique_ptr<Buffer> allocateMapped(const Found& device, ContextId context, QueueId queue,
                                       u64 size);

}  // namespace vma::cl

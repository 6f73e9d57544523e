// Tests of the kernels that every array needs, on scratch memory.
#pragma once

#include "device/device.h"

namespace vma {

/// What a card's driver has been seen to get right.
struct StoragePolicy {
  Optimizer optimizer = Optimizer::On;
  /// Gathers and scatters may use mapped memory.
  bool mapsMemory = false;
};

/// Throws Code::Unsupported if the storage kernels are wrong with and without the optimizer.
StoragePolicy checkStorageKernels(Device& device);

/// Whether the device has a waiting kernel, and that gives the right answers.
bool checkWaitingKernel(Device& device);

}  // namespace vma

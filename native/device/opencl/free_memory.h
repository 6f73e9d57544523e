#pragma once

#include <optional>

#include "device/opencl/discovery.h"

namespace vma::cl {

/// OpenCL has no portable way to ask for free memory, and drivers allocate lazily: NVIDIA's fails
/// at the first use, and AMD's spills to RAM in silence. So each vendor is asked in its own way.
class FreeMemoryGauge {
 public:
  explicit FreeMemoryGauge(const Found& device);

  std::optional<u64> read() const;

 private:
  const Found& device_;
  void* nvmlDevice_ = nullptr;
};

}  // namespace vma::cl

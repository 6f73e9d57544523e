#pragma once

#include "base/platform.h"
#include "device/device.h"

namespace vma {

/// Plain RAM, in whole pages. Those that stay untouched take none.
class HostBuffer final : public Buffer {
 public:
  explicit HostBuffer(u64 size) : Buffer(size), memory_(size) {}
  Bytes hostBytes() const override { return memory_.bytes(); }

 private:
  platform::PageMemory memory_;
};

}  // namespace vma

#pragma once

#include <array>
#include <bit>

#include "base/platform.h"
#include "device/host/host_device.h"
#include "paging/paged_array.h"
#include "rigged_device.h"

namespace vma::test {

/// Cards live as long as the process, since their threads do.
struct Cards {
  static constexpr u64 kCount = 2;

  Cards() {
    for (u64 n = 0; n < kCount; ++n) {
      Rigging rigging;
      rigging.maxBufferBytes = 2 * kKiB;
      devices[n] = std::make_shared<RiggedDevice>(makeHostDevice(), rigging);
      list[n] = &owned.emplace_back(std::to_string(n), devices[n]);
    }
  }

  std::array<std::shared_ptr<RiggedDevice>, kCount> devices;
  std::deque<Card> owned;
  std::array<Card*, kCount> list{};
};

/// An array on two rigged host cards with tiny slabs, and the memory that JavaScript would give it.
struct Fixture {
  Fixture(const Geometry& geometry, u64 frameCount)
      : frames(frameCount * geometry.pageBytes()),
        table(frameCount * FrameTable::kRecordBytes + std::bit_ceil(8 * frameCount) * sizeof(u32)),
        array(geometry, immortal<Cards>().list, std::array<u32, 2>{2, 1},
              {frames.bytes(), table.bytes()}) {}

  platform::PageMemory frames;
  platform::PageMemory table;
  PagedArray array;
};

template <typename T>
Bytes bytesOf(T& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

}  // namespace vma::test

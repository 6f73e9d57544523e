// The measurements. Each is the median of several runs after a warm-up, moves random bytes, and
// throws if they don't arrive. Rates are in bytes a second.
#pragma once

#include <cstddef>
#include <span>

#include "opencl.h"

namespace ceiling {

struct Rates {
  double read;
  double write;
};

class Link {
 public:
  // `bytes` is the size of one bulk transfer.
  Link(const Device& device, size_t bytes);

  // Seconds for one blocking read of a page at a random place, into pinned memory.
  double PageReadSeconds(size_t page_bytes);
  Rates Pinned();
  Rates Pageable();
  // An upload and a download at once, on two queues. Counts the bytes of both.
  double BothWays();
  // Reads `step_bytes` and then writes them back. Counts each byte once.
  double ReadThenWrite(size_t step_bytes);
  // The faster of the driver's copy and a copy kernel. Counts bytes read plus bytes written.
  double DeviceCopy(size_t copy_bytes);

 private:
  Rates WriteAndRead(std::span<std::byte> source, std::span<std::byte> target);
  void ExpectSourceIn(const Buffer& buffer, size_t offset);

  const Device& device_;
  size_t bytes_;
  Queue queue_;
  PinnedMemory source_;
  PinnedMemory target_;
  Buffer stored_;  // Always holds the bytes of `source_`.
};

}  // namespace ceiling

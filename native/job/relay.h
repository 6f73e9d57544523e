// Copies from another card. Cards can't reach one another, so the bytes pass through pinned host
// memory, by DMA both ways: the host never touches them.
#pragma once

#include "job/job.h"

namespace vma::job {

/// Consecutive elements to copy. lib/job/exchange/moves.ts declares the same struct.
struct Extent {
  u64 sourceStart = 0;
  u64 targetStart = 0;
  u64 count = 0;
};

struct Move {
  BufferName source;
  BufferName target;
  /// An `Extent`. It is read when the command runs, so an earlier download may fill it.
  ConstBytes extent;
};

/// Copies within the list's card. No source may overlap a target.
Command copyExtents(std::vector<Move> moves, u64 elementBytes);

/// Copies from `from` to the list's card, and waits. An earlier stage must have written the
/// sources. A failure tears no element that fits a staging slot.
Command relay(Card& from, std::vector<Move> moves, u64 elementBytes);

}  // namespace vma::job

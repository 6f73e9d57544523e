#pragma once

#include <array>

#include "base/types.h"

namespace vma {

/// Spots forward runs among the pages that are faulted in, several at once, and says what to fetch
/// ahead of them. A run's window doubles each time that half of it has been used.
class Readahead {
 public:
  Readahead(u64 frames, u64 pageBytes, u64 pageCount);

  /// The pages to begin fetching, now that `page` is wanted. Mostly none.
  Range observe(u64 page);

 private:
  struct Run {
    /// The page that would continue it.
    u64 next = ~u64{0};
    /// Just past the pages asked for so far.
    u64 fetchedEnd = 0;
    u64 window = 0;
  };

  const u64 largestWindow_;
  const u64 pageCount_;
  std::array<Run, 16> runs_{};
  u64 oldest_ = 0;
};

}  // namespace vma

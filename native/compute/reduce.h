// Queries that read their slice once and need no scratch memory. Equal calls on equally placed
// data give equal results, also for floats.
#pragma once

#include <vector>

#include "compute/query.h"

namespace vma::compute {

struct Tally {
  u64 total = 0;
  /// Where one card's kernels did all the counting, each segment's count. It saves `copyMatches`
  /// a pass.
  std::vector<u32> segments;
};

Tally countMatches(const Query& query);

/// An integer of 128 bits in two's complement. For floats, `low` holds a double's bits.
struct Total {
  u64 low = 0;
  u64 high = 0;
};

Total sumMatches(const Query& query);

/// Sorts by rank, and then by index.
struct Ranked {
  u64 rank = 0;
  u64 index = 0;
  u64 bits = 0;

  auto operator<=>(const Ranked&) const = default;
};

/// The first match of the lowest rank.
std::optional<Ranked> bestMatch(const Query& query);

/// The `k` matches of the lowest ranks, in order, without NaNs. They must rank last in the query's
/// order. It reads the slice once, and then the parts of it that can hold one of the `k`.
std::vector<Ranked> bestMatches(const Query& query, u64 k);

}  // namespace vma::compute

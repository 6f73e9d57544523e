// Queries that give the matches themselves, in order.
#pragma once

#include <vector>

#include "compute/reduce.h"

namespace vma::compute {

/// What to do about more matches than the limit.
enum class Surplus { Ignore, Refuse };

/// The ascending indices of the first `limit` matches. It takes 4 bytes of scratch for each.
std::vector<u64> findMatches(const Query& query, u64 limit, Surplus surplus);

/// Copies the matches to the start of `target`, which is another array, and returns their number.
/// If they don't fit, the target's content is unspecified. `counted` is an earlier tally's
/// segments for this query, or empty; if the array has changed since, it counts again.
u64 copyMatches(const Query& query, const Slice& target, std::span<const u32> counted);

}  // namespace vma::compute

#pragma once

#include <functional>

#include "base/types.h"

namespace vma {

/// Calls `visit` for consecutive pieces of [0, count), each of `grain` at most, on several cores.
/// One core copies memory at a sixth of the link's rate, so staging needs them. `visit` must not
/// throw. The caller takes pieces too, so it never waits for another thread's loop.
void parallelFor(u64 count, u64 grain, const std::function<void(Range)>& visit);

/// The bytes that are worth handing to another core.
constexpr u64 kParallelGrain = 128 * kKiB;

void parallelCopy(std::byte* target, const std::byte* source, u64 size);

}  // namespace vma

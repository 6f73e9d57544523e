// Copies between a caller's batch and a buffer that has one card's items of it side by side.
#pragma once

#include <span>

#include "base/types.h"

namespace vma {

/// Some items of a batch, each of `bytes`. Item n lies at `positions[n] * stride`.
struct ChosenItems {
  std::span<const u32> positions;
  u64 bytes;
  u64 stride;
};

/// Both run on several cores.
void packItems(const ChosenItems& chosen, const std::byte* batch, std::byte* packed);
void unpackItems(const ChosenItems& chosen, const std::byte* packed, std::byte* batch);

}  // namespace vma

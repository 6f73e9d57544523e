#pragma once

#include <memory>
#include <span>

#include "engine/card.h"

namespace vma {

/// Host memory that cards reach by DMA, with no staging. A region is pinned once, by one card: the
/// OpenCL specification leaves a second pin undefined, and other cards of its driver profit too.
/// Whoever holds a region also keeps its memory alive.
class PinnedRegion : Immovable {
 public:
  /// Pins through the first of `cards` that is able to, GPUs before others. Memory past that card's
  /// largest buffer stays unpinned, and `find` doesn't know it.
  static std::shared_ptr<PinnedRegion> pin(std::span<Card* const> cards, Bytes memory);
  /// The region that holds all of `memory`, or null.
  static std::shared_ptr<PinnedRegion> find(ConstBytes memory);

  PinnedRegion(Bytes memory, std::unique_ptr<Pin> pin) : memory_(memory), pin_(std::move(pin)) {}
  ~PinnedRegion();

 private:
  Bytes memory_;
  std::unique_ptr<Pin> pin_;
};

}  // namespace vma

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "paging/frame_table.h"

namespace vma {

/// Which frame has which page, in any state.
class PageIndex {
 public:
  /// An index of a batch whose page has a frame.
  struct Match {
    u32 position = 0;
    Frame frame = 0;
  };

  PageIndex(u64 frameCount, u64 pageCount);

  bool isEmpty() const { return size_ == 0; }
  void add(u64 page, Frame frame);
  void remove(u64 page);

  std::optional<Frame> find(u64 page) const;
  std::vector<Frame> framesWithin(Range pages) const;
  /// In the order of the batch.
  std::vector<Match> match(std::span<const u64> indices, u64 pageSize) const;

 private:
  static constexpr u64 kNoPage = ~u64{0};

  struct Slot {
    u64 page = kNoPage;
    Frame frame = 0;
  };

  u64 homeOf(u64 page) const;
  /// The slot that has the page, or else the empty one where it belongs.
  u64 slotOf(u64 page) const;

  // These vectors are made with the first page, since many arrays never cache one.

  /// A hash table with linear probing, at most half full.
  std::vector<Slot> slots_;
  const u64 slotMask_;
  u64 size_ = 0;
  /// How many of the pages have each value of their low bits, and a bit for each that says whether
  /// any has. The bits stay in the processor's cache, and rule out most of a batch's indices.
  std::vector<std::uint8_t> counts_;
  std::vector<u64> bits_;
  const u64 mask_;
};

}  // namespace vma

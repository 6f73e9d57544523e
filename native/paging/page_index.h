#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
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

  bool isEmpty() const { return frames_.empty(); }
  void add(u64 page, Frame frame);
  void remove(u64 page);

  std::optional<Frame> find(u64 page) const;
  std::vector<Frame> framesWithin(Range pages) const;
  /// In the order of the batch.
  std::vector<Match> match(std::span<const u64> indices, u64 pageSize) const;

 private:
  std::unordered_map<u64, Frame> frames_;
  /// How many of the pages have each value of their low bits. A lookup in the map takes 20 ns, and
  /// this rules out most of a batch's indices in one. It is made with the first page.
  std::vector<std::uint8_t> counts_;
  const u64 mask_;
};

}  // namespace vma

#include "paging/page_index.h"

#include <algorithm>
#include <bit>

namespace vma {
namespace {

constexpr u64 kCountsPerFrame = 64;
constexpr u64 kMostCounts = 4 * kMiB;
/// A count that gets here stays here.
constexpr std::uint8_t kSaturated = 255;

}  // namespace

PageIndex::PageIndex(u64 frameCount, u64 pageCount)
    : mask_(std::bit_ceil(std::min({pageCount, kCountsPerFrame * frameCount, kMostCounts})) - 1) {}

void PageIndex::add(u64 page, Frame frame) {
  counts_.resize(mask_ + 1);
  frames_.emplace(page, frame);
  std::uint8_t& count = counts_[page & mask_];
  if (count != kSaturated) ++count;
}

void PageIndex::remove(u64 page) {
  frames_.erase(page);
  std::uint8_t& count = counts_[page & mask_];
  if (count != kSaturated) --count;
}

std::optional<Frame> PageIndex::find(u64 page) const {
  const auto known = frames_.find(page);
  return known == frames_.end() ? std::nullopt : std::optional(known->second);
}

std::vector<Frame> PageIndex::framesWithin(Range pages) const {
  std::vector<Frame> frames;
  if (pages.size() <= frames_.size()) {
    for (u64 page = pages.begin; page < pages.end; ++page) {
      if (const std::optional<Frame> frame = find(page)) frames.push_back(*frame);
    }
    return frames;
  }
  for (const auto& [page, frame] : frames_) {
    if (pages.contains(page)) frames.push_back(frame);
  }
  return frames;
}

std::vector<PageIndex::Match> PageIndex::match(std::span<const u64> indices, u64 pageSize) const {
  std::vector<Match> matches;
  if (isEmpty()) return matches;
  const auto search = [&, counts = counts_.data(), mask = mask_](auto pageOf) {
    for (u32 position = 0; position < indices.size(); ++position) {
      const u64 page = pageOf(indices[position]);
      if (counts[page & mask] == 0) continue;
      if (const std::optional<Frame> frame = find(page)) matches.push_back({position, *frame});
    }
  };
  if (std::has_single_bit(pageSize)) {
    search([shift = std::countr_zero(pageSize)](u64 index) { return index >> shift; });
  } else {
    search([pageSize](u64 index) { return index / pageSize; });
  }
  return matches;
}

}  // namespace vma

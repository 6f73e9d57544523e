#include "paging/page_index.h"

#include <algorithm>
#include <bit>

#include "engine/parallel.h"

namespace vma {
namespace {

constexpr u64 kCountsPerFrame = 64;
constexpr u64 kMostCounts = 4 * kMiB;
constexpr u64 kIndicesInPiece = 8 * kKiB;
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
  std::vector<std::vector<Match>> pieces(divideUp(indices.size(), kIndicesInPiece));
  const auto search = [&](auto pageOf) {
    parallelFor(indices.size(), kIndicesInPiece, [&](Range piece) {
      const std::uint8_t* counts = counts_.data();
      const u64 mask = mask_;
      std::vector<Match> found;
      for (u64 position = piece.begin; position < piece.end; ++position) {
        const u64 page = pageOf(indices[position]);
        if (counts[page & mask] == 0) continue;
        if (const auto frame = find(page)) found.push_back({static_cast<u32>(position), *frame});
      }
      pieces[piece.begin / kIndicesInPiece] = std::move(found);
    });
  };
  if (std::has_single_bit(pageSize)) {
    search([shift = std::countr_zero(pageSize)](u64 index) { return index >> shift; });
  } else {
    search([pageSize](u64 index) { return index / pageSize; });
  }
  for (const std::vector<Match>& piece : pieces) {
    matches.insert(matches.end(), piece.begin(), piece.end());
  }
  return matches;
}

}  // namespace vma

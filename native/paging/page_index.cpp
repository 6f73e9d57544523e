#include "paging/page_index.h"

#include <algorithm>
#include <array>
#include <bit>

#include "engine/parallel.h"

namespace vma {
namespace {

constexpr u64 kCountsPerFrame = 128;
constexpr u64 kMostCounts = 4 * kMiB;
constexpr u64 kIndicesInPiece = 8 * kKiB;
constexpr u64 kIndicesInBlock = 1024;
/// So many slots are scanned in the time of one lookup.
constexpr u64 kSlotsPerLookup = 4;
/// A count that gets here stays here.
constexpr std::uint8_t kSaturated = 255;

}  // namespace

PageIndex::PageIndex(u64 frameCount, u64 pageCount)
    : slotMask_(std::bit_ceil(2 * frameCount) - 1),
      mask_(std::bit_ceil(std::min({pageCount, kCountsPerFrame * frameCount, kMostCounts})) - 1) {}

void PageIndex::add(u64 page, Frame frame) {
  slots_.resize(slotMask_ + 1);
  counts_.resize(mask_ + 1);
  bits_.resize(mask_ / 64 + 1);
  slots_[slotOf(page)] = {page, frame};
  ++size_;
  const u64 low = page & mask_;
  if (counts_[low] != kSaturated) ++counts_[low];
  bits_[low / 64] |= u64{1} << low % 64;
}

void PageIndex::remove(u64 page) {
  // Later pages of the same run move up, unless that would put them before their home.
  u64 hole = slotOf(page);
  for (u64 slot = (hole + 1) & slotMask_; slots_[slot].page != kNoPage;
       slot = (slot + 1) & slotMask_) {
    const u64 fromHome = (slot - homeOf(slots_[slot].page)) & slotMask_;
    if (fromHome < ((slot - hole) & slotMask_)) continue;
    slots_[hole] = slots_[slot];
    hole = slot;
  }
  slots_[hole] = {};
  --size_;
  const u64 low = page & mask_;
  if (counts_[low] != kSaturated) --counts_[low];
  if (counts_[low] == 0) bits_[low / 64] &= ~(u64{1} << low % 64);
}

std::optional<Frame> PageIndex::find(u64 page) const {
  if (isEmpty()) return std::nullopt;
  const Slot& slot = slots_[slotOf(page)];
  return slot.page == kNoPage ? std::nullopt : std::optional(slot.frame);
}

std::vector<Frame> PageIndex::framesWithin(Range pages) const {
  std::vector<Frame> frames;
  if (isEmpty()) return frames;
  if (pages.size() <= slots_.size() / kSlotsPerLookup) {
    for (u64 page = pages.begin; page < pages.end; ++page) {
      if (const std::optional<Frame> frame = find(page)) frames.push_back(*frame);
    }
    return frames;
  }
  for (const auto& [page, frame] : slots_) {
    if (pages.contains(page)) frames.push_back(frame);
  }
  return frames;
}

u64 PageIndex::homeOf(u64 page) const {
  return (page * 0x9E3779B97F4A7C15 >> 32) & slotMask_;
}

u64 PageIndex::slotOf(u64 page) const {
  u64 slot = homeOf(page);
  while (slots_[slot].page != page && slots_[slot].page != kNoPage) {
    slot = (slot + 1) & slotMask_;
  }
  return slot;
}

std::vector<PageIndex::Match> PageIndex::match(std::span<const u64> indices, u64 pageSize) const {
  std::vector<Match> matches;
  if (isEmpty()) return matches;
  std::vector<std::vector<Match>> pieces(divideUp(indices.size(), kIndicesInPiece));
  const auto search = [&](auto pageOf) {
    parallelFor(indices.size(), kIndicesInPiece, [&](Range piece) {
      const u64* bits = bits_.data();
      const u64 mask = mask_;
      std::vector<Match> found;
      std::array<u32, kIndicesInBlock> candidates{};
      for (u64 first = piece.begin; first < piece.end; first += kIndicesInBlock) {
        // This loop has no branch, and the next one's cache misses overlap.
        const u64 end = std::min(first + kIndicesInBlock, piece.end);
        u64 count = 0;
        for (u64 position = first; position < end; ++position) {
          const u64 low = pageOf(indices[position]) & mask;
          candidates[count] = static_cast<u32>(position);
          count += bits[low / 64] >> low % 64 & 1;
        }
        for (const u32 position : std::span(candidates).first(count)) {
          if (const auto frame = find(pageOf(indices[position])))
            found.push_back({position, *frame});
        }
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

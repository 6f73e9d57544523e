#include "engine/element_set.h"

#include <algorithm>
#include <bit>

namespace vma {
namespace {

constexpr u64 kEmpty = ~u64{0};

/// The slot that has `index`, or else the empty one where it belongs.
u64& slotFor(std::vector<u64>& table, u64 index) {
  const u64 mask = table.size() - 1;
  u64 slot = (index * 0x9E3779B97F4A7C15 >> 32) & mask;
  while (table[slot] != index && table[slot] != kEmpty) {
    slot = (slot + 1) & mask;
  }
  return table[slot];
}

}  // namespace

ElementSet::ElementSet(std::vector<Range> ranges)
    : bounds_{ranges.front().begin, ranges.back().end}, ranges_(std::move(ranges)) {}

ElementSet::ElementSet(std::shared_ptr<const u64[]> indices, u64 count, Range bounds)
    : bounds_(bounds), indices_(std::move(indices)), count_(count) {}

std::span<const Range> ElementSet::ranges() const {
  if (count_ > 0) return {};
  return ranges_.empty() ? std::span(&bounds_, 1) : std::span(ranges_);
}

bool ElementSet::overlaps(const ElementSet& other) const {
  if (bounds_.within(other.bounds_).empty()) return false;
  if (isExactList() && other.isExactList()) {
    const auto& [few, many] =
        count_ <= other.count_ ? std::pair(this, &other) : std::pair(&other, this);
    return std::ranges::any_of(few->indices(),
                               [set = many](u64 index) { return set->lists(index); });
  }
  if (isExactList() || other.isExactList()) {
    const ElementSet& list = isExactList() ? *this : other;
    const ElementSet& rest = isExactList() ? other : *this;
    return std::ranges::any_of(list.indices(), [&](u64 index) {
      return rest.overlaps(Range{index, index + 1});
    });
  }
  if (ranges_.empty()) return other.overlaps(bounds_);
  return std::ranges::any_of(ranges_, [&](Range range) { return other.overlaps(range); });
}

/// Not for an exact list.
bool ElementSet::overlaps(Range range) const {
  if (bounds_.within(range).empty()) return false;
  if (ranges_.empty()) return true;
  return std::ranges::upper_bound(ranges_, range.begin, {}, &Range::end)->begin < range.end;
}

bool ElementSet::lists(u64 index) const {
  if (!bounds_.contains(index)) return false;
  if (table_.empty()) {
    table_.assign(std::bit_ceil(2 * count_), kEmpty);
    for (const u64 own : indices()) {
      slotFor(table_, own) = own;
    }
  }
  return slotFor(table_, index) == index;
}

}  // namespace vma

#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/types.h"

namespace vma {

/// Some elements of an array: ranges, or a list of indices. One thread uses it at a time.
class ElementSet {
 public:
  /// For `overlaps`, a longer list stands for all that lies within its bounds.
  static constexpr u64 kLongestExactList = u64{1} << 17;

  explicit ElementSet(Range range) : bounds_(range) {}
  /// They are ascending and disjoint, and there is at least one.
  explicit ElementSet(std::vector<Range> ranges);
  /// The indices come in any order, and those outside `bounds` don't count.
  ElementSet(std::shared_ptr<const u64[]> indices, u64 count, Range bounds);

  Range bounds() const { return bounds_; }
  /// One of these two is empty.
  std::span<const Range> ranges() const;
  std::span<const u64> indices() const { return {indices_.get(), count_}; }

  bool overlaps(const ElementSet& other) const;

 private:
  bool isExactList() const { return count_ > 0 && count_ <= kLongestExactList; }
  bool overlaps(Range range) const;
  bool lists(u64 index) const;

  Range bounds_;
  std::vector<Range> ranges_;
  std::shared_ptr<const u64[]> indices_;
  u64 count_ = 0;
  /// A hash table of the indices, made when it is first needed.
  mutable std::vector<u64> table_;
};

}  // namespace vma

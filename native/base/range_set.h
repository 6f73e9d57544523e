#pragma once

#include <map>
#include <vector>

#include "base/types.h"

namespace vma {

/// A union of ranges.
class RangeSet {
 public:
  /// The number of runs.
  u64 size() const { return ends_.size(); }

  bool contains(u64 value) const {
    const auto next = ends_.upper_bound(value);
    return next != ends_.begin() && value < std::prev(next)->second;
  }

  /// The parts of `range` that are not in the set, ascending.
  std::vector<Range> gapsIn(Range range) const {
    std::vector<Range> gaps;
    auto next = ends_.upper_bound(range.begin);
    u64 begin = range.begin;
    if (next != ends_.begin()) begin = std::max(begin, std::prev(next)->second);
    for (; next != ends_.end() && next->first < range.end; ++next) {
      gaps.push_back({begin, next->first});
      begin = next->second;
    }
    if (begin < range.end) gaps.push_back({begin, range.end});
    return gaps;
  }

  /// `gap` is not empty, and none of it is in the set.
  void add(Range gap) {
    if (const auto after = ends_.extract(gap.end)) gap.end = after.mapped();
    const auto next = ends_.upper_bound(gap.begin);
    if (next != ends_.begin() && std::prev(next)->second == gap.begin) {
      std::prev(next)->second = gap.end;
    } else {
      ends_.emplace(gap.begin, gap.end);
    }
  }

 private:
  /// By the runs' beginnings. No two runs touch.
  std::map<u64, u64> ends_;
};

}  // namespace vma

#pragma once

#include "paging/storage.h"

namespace vma {

/// A copy of a range of an array, each element on the card that has the original. Its methods wait
/// for the lanes for reads and writes, and so can't be called from those.
class RangeCopy : Immovable {
 public:
  /// The caller has a claim on the elements. Throws Code::OutOfMemory unless the VRAM is unused.
  RangeCopy(Storage& source, Range elements);

  Range elements() const { return elements_; }
  bool isOn(const Card& card);
  /// `part` lies within `elements()`.
  void read(Range part, Bytes target);

 private:
  Range shifted(Range part) const { return {part.begin - origin_, part.end - origin_}; }

  const Range elements_;
  /// The index that the copy's first element has in the array. The channels begin a round there, so
  /// that both are placed alike.
  const u64 origin_;
  std::unique_ptr<Storage> storage_;
};

}  // namespace vma

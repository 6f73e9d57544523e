#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/temporary_file.h"

namespace vma {

/// The values that elements had before they were overwritten: in RAM up to a bound, and past that
/// in a temporary file. Where an element was added several times, the first counts.
class UndoLog : Immovable {
 public:
  struct Room {
    /// The log takes up to four times this, and the largest piece that is added.
    u64 ramBytes = 0;
    /// The file is made only if it is needed.
    std::string path;
  };

  UndoLog(Range elements, u64 elementBytes, Room room);

  /// `values` are those of consecutive elements.
  void add(u64 first, ConstBytes values);
  /// Puts the logged values among `values`, and forgets all about the elements up to their end.
  void restore(u64 first, Bytes values);

 private:
  /// The records of neighbouring elements. A record is its values, and then its `Range`.
  struct Bucket {
    /// Places in the file, oldest first. Each has whole records.
    std::vector<Range> spilled;
    std::vector<std::byte> newest;
  };

  u64 bucketOf(u64 index) const { return (index - origin_) / bucketLength_; }
  u64 endOf(u64 bucket) const { return origin_ + (bucket + 1) * bucketLength_; }
  void spill(Bucket& bucket);
  void dropNewest(Bucket& bucket);
  void undo(ConstBytes records, Range wanted, Bytes values) const;

  const u64 origin_;
  const u64 elementBytes_;
  const u64 bucketLength_;
  const Room room_;
  std::vector<Bucket> buckets_;
  u64 ramBytes_ = 0;
  std::unique_ptr<platform::TemporaryFile> file_;
};

}  // namespace vma

// Ranges of an array, for code that runs under a job's claims on them.
#pragma once

#include <vector>

#include "paging/storage.h"

namespace vma::job {

/// Consecutive elements of an array.
struct ArrayRange {
  Storage* storage = nullptr;
  Range elements;

  u64 size() const { return elements.size(); }
  u64 elementBytes() const { return storage->geometry().elementBytes; }
  ArrayRange narrowedTo(Range other) const { return {storage, other}; }

  /// Copy to and from the start of host memory in index order, and wait. They use the cards' copy
  /// lanes, which never wait for a compute lane, so jobs can't deadlock.
  void read(Bytes target) const;
  void write(ConstBytes source) const;
};

/// Consecutive elements of one shard, by their local indices.
struct ShardRange {
  Storage* storage = nullptr;
  Shard* shard = nullptr;
  Range local;

  u64 elementBytes() const { return storage->geometry().elementBytes; }
  u64 arrayIndexOf(u64 localIndex) const;
};

/// The address of an element on the host card.
std::byte* hostElement(const Shard& shard, u64 localIndex);

/// Cuts a range into consecutive ranges of at most `size`.
std::vector<Range> cutInto(Range range, u64 size);

/// How many elements make a block that is worth a trip through host memory.
u64 blockLengthFor(u64 elementBytes);

}  // namespace vma::job

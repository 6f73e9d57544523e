#pragma once

#include "compute/field.h"
#include "compute/slice.h"

namespace vma::compute {

/// A stable sort with NaN last. It takes all its scratch memory before it changes anything: a copy
/// of the slice, and unless the elements are many bare scalars on one card, 16 bytes for each.
void sort(const Slice& slice, const Field& field, bool descending);

/// A sorted copy of consecutive elements of one shard, on its card.
struct Run {
  Part part;
  Buffer* elements = nullptr;
  /// Where each stood in the part, as u32.
  Buffer* indices = nullptr;
};

/// Writes the runs' elements over `target` in order, by way of the host.
void merge(std::span<const Run> runs, const Field& field, const Order& order, const Slice& target);

}  // namespace vma::compute

// The host's side of kernels/radix_sort.cl.
#pragma once

#include <memory>

#include "compute/desk.h"
#include "compute/field.h"

namespace vma::compute {

/// Stable passes over keys that lie in one buffer, by one byte each.
class RadixSorter {
 public:
  /// Where the keys lie, and their indices, if they take any along.
  struct Side {
    Buffer* keys = nullptr;
    u32 start = 0;
    Buffer* indices = nullptr;
  };

  /// Positions fit 32 bits, with room to round up to tiles.
  static constexpr u64 kMostKeys = u64{1} << 31;

  /// For bare scalars, which move as they are and compare by their ranks.
  static RadixSorter forScalars(Card& card, const Field& field, bool descending);
  /// For 32-bit ranks, each with an index.
  static RadixSorter forPairs(Card& card);

  /// The scratch memory that `sort` needs for its counts.
  static u64 countsBytes(u64 length);

  /// Issues a pass for each of the low `bytes`, from side to side, and leaves the result in `from`:
  /// an odd number of passes swaps the two.
  void sort(Desk& desk, Side& from, Side& to, Buffer& counts, u64 length, u64 bytes) const;

 private:
  RadixSorter(Card& card, const Field& field, bool descending, bool withIndices);

  u64 tile_;
  Order order_;
  u64 padding_;
  std::shared_ptr<Program> program_;
};

}  // namespace vma::compute

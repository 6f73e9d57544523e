// A range of an array, and how it lies on the cards. Everything in compute/ is blocking code for a
// job that holds the claims on its slices. It never waits for a compute lane, so jobs can't
// deadlock.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "paging/storage.h"

namespace vma::compute {

/// Elements that lie side by side in one slab.
struct Piece {
  Buffer* slab = nullptr;
  /// The local index of the slab's first element.
  u64 slabStart = 0;
  /// Within the slab.
  u32 begin = 0;
  u32 count = 0;
  /// The part's elements before these.
  u64 before = 0;
};

/// One shard's share of a slice.
struct Part {
  Storage* storage = nullptr;
  Shard* shard = nullptr;
  Range local;

  Card& card() const { return shard->card(); }
  bool isOnHost() const { return card().info().kind == DeviceKind::Host; }
  u64 elementBytes() const { return storage->geometry().elementBytes; }
  Part narrowedTo(Range other) const { return {storage, shard, other}; }
  u64 globalIndex(u64 localIndex) const;

  /// The longest piece that begins `before` elements into the part.
  Piece pieceAt(u64 before) const;
  std::vector<Piece> pieces() const;
};

struct Slice {
  Storage* storage = nullptr;
  Range elements;

  u64 size() const { return elements.size(); }
  u64 elementBytes() const { return storage->geometry().elementBytes; }
  Slice narrowedTo(Range other) const { return {storage, other}; }
  /// None of them is empty.
  std::vector<Part> parts() const;
  /// The part that holds all of it, if that lies on a card that runs kernels.
  std::optional<Part> soleKernelPart() const;

  /// Copies to and from host memory in index order, on the cards' copy engines.
  void read(Bytes target) const;
  void write(ConstBytes source) const;
};

/// Whether two slices of one size are dealt alike, so that their parts pair up card by card.
bool lieAlongside(const Slice& a, const Slice& b);

/// Cuts a range into consecutive ranges of at most `size`.
std::vector<Range> cutInto(Range range, u64 size);

/// How many elements make a block that is worth a trip through host memory.
u64 blockSizeFor(u64 elementBytes);

/// Calls `work(n)` for each n below `count`, all but the first on threads of their own. It returns,
/// or throws one of the failures, when all have ended.
void inParallel(u64 count, const std::function<void(u64)>& work);

/// `work(part)` for all the slice's parts at once. The results are in the parts' order.
template <typename Work>
auto mapParts(const Slice& slice, Work work) {
  const std::vector<Part> parts = slice.parts();
  std::vector<std::invoke_result_t<Work, const Part&>> results(parts.size());
  inParallel(parts.size(), [&](u64 n) { results[n] = work(parts[n]); });
  return results;
}

}  // namespace vma::compute

// The index of one card's rows. lib/table/kernels/index.cl has the same structs and the same hash.
//
// A key's probe goes from bucket to bucket by a step of its own, and its entry lies in the first
// one that had room. Each bucket counts the entries that have gone past it, so a probe ends where
// that count is 0, and a removal leaves no tombstone. No key is reserved, and none is stored here.
#pragma once

#include <array>
#include <cstring>

#include "base/types.h"

namespace vma::table {

constexpr u32 kNoRow = ~u32{0};
/// On one card. Row numbers have 32 bits.
constexpr u64 kMostRows = 4'000'000'000;
constexpr u64 kMostKeyBytes = 256;
/// A short lane's staging holds one, with its key.
constexpr u64 kMostRowBytes = 512 * kKiB;

/// It takes one access to VRAM.
struct Bucket {
  static constexpr u64 kSlots = 12;
  /// A count that has come this far stays there.
  static constexpr std::uint8_t kMostOverflows = 255;

  /// A byte of each key's hash, or 0 for an empty slot.
  std::array<std::uint8_t, kSlots> digests;
  /// Each key counts in one of these, so that few probes go on for another key's sake.
  std::array<std::uint8_t, 4> overflows;
  /// One more than the row's number, or 0.
  std::array<u32, kSlots> entries;
};
static_assert(sizeof(Bucket) == 64);

/// An index is at most four fifths full.
constexpr u64 rowsWithin(u64 buckets) {
  return buckets * Bucket::kSlots * 4 / 5;
}

/// A prime, so that every step leads to every bucket.
constexpr u64 bucketsFor(u64 rows) {
  u64 buckets = std::max<u64>(divideUp(rows * 5, Bucket::kSlots * 4), 2);
  for (u64 divisor = 2; divisor * divisor <= buckets; ++divisor) {
    if (buckets % divisor != 0) continue;
    ++buckets;
    divisor = 1;
  }
  return buckets;
}

constexpr u64 mixBits(u64 bits) {
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

/// What all cards of a table have in common.
struct RowFormat {
  u64 seed = 0;
  /// The bits of the hash that a probe goes by. Tests take some away, to make keys collide.
  u64 probeMask = ~u64{0};
  u32 rowBytes = 1;
  u32 keyOffset = 0;
  u32 keyBytes = 1;

  u64 hashOf(const std::byte* key) const {
    u64 hash = seed;
    u64 done = 0;
    for (u64 piece = 0; done + sizeof piece <= keyBytes; done += sizeof piece) {
      std::memcpy(&piece, key + done, sizeof piece);
      hash = mixBits(hash ^ piece);
    }
    if (done == keyBytes) return hash;
    u64 rest = 0;
    std::memcpy(&rest, key + done, keyBytes - done);
    return mixBits(hash ^ rest);
  }
};

class Probe {
 public:
  Probe(const RowFormat& format, const std::byte* key, u64 buckets)
      : hash_(format.hashOf(key) & format.probeMask),
        buckets_(buckets),
        bucket_(((hash_ >> 29) * buckets) >> 35) {}

  u64 bucket() const { return bucket_; }
  std::uint8_t digest() const { return std::max<std::uint8_t>(hash_ & 255, 1); }
  /// Which of a bucket's `overflows` is this key's.
  u64 counter() const { return hash_ >> 8 & 3; }

  /// Goes on to the next bucket, unless it has seen all.
  bool advance() {
    bucket_ = (bucket_ + 1 + (hash_ >> 10 & 1023) % (buckets_ - 1)) % buckets_;
    return ++visited_ < buckets_;
  }

  /// `bucketAt(number)` gives a bucket, and `hasKey(row)` compares that row's key.
  template <typename BucketAt, typename HasKey>
  u32 findRow(BucketAt bucketAt, HasKey hasKey) {
    do {
      const Bucket& bucket = bucketAt(bucket_);
      for (u64 slot = 0; slot < Bucket::kSlots; ++slot) {
        const u32 row = bucket.entries[slot] - 1;
        if (bucket.digests[slot] == digest() && hasKey(row)) return row;
      }
      if (bucket.overflows[counter()] == 0) break;
    } while (advance());
    return kNoRow;
  }

 private:
  const u64 hash_;
  const u64 buckets_;
  u64 bucket_;
  u64 visited_ = 0;
};

}  // namespace vma::table

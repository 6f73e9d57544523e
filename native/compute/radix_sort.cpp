#include "compute/radix_sort.h"

#include <algorithm>

#include "compute/programs.h"

namespace vma::compute {
namespace {

constexpr u64 kDigits = 256;
static_assert(kDigits == Desk::kGroup, "A group has one work-item for each digit");

/// Short segments keep neighbouring writes close in time; each costs a column of counts.
constexpr u64 kMostSegments = 16 * kKiB;

/// Mirrors radix_sort.cl.
struct Pass {
  Order order;
  u64 padding;
  u32 sourceStart;
  u32 targetStart;
  u32 length;
  u32 segmentSize;
  u32 shift;
  u32 unused;
};

/// A tile takes 16 KiB of local memory.
u64 keysPerItem(u64 keyBytes) {
  return keyBytes == 8 ? 8 : 16;
}

/// The bits of a value that no other sorts after.
u64 lastValue(const Field& field, bool descending) {
  if (field.isFloat()) return field.mask();
  const u64 key = descending ? 0 : field.mask();
  return field.kind == Kind::Signed ? key ^ field.sign() : key;
}

}  // namespace

RadixSorter RadixSorter::forScalars(Card& card, const Field& field, bool descending) {
  return {card, field, descending, false};
}

RadixSorter RadixSorter::forPairs(Card& card) {
  return {card, Field{0, sizeof(u32), Kind::Unsigned, 1}, false, true};
}

RadixSorter::RadixSorter(Card& card, const Field& field, bool descending, bool withIndices)
    : tile_(keysPerItem(field.bytes) * Desk::kGroup),
      order_(field, descending, Order::Nans::Last),
      padding_(lastValue(field, descending)) {
  Source source;
  source.define("Bits", field.bytes == 8 ? "ulong" : "uint").define("Sum", "uint");
  source.define("Stored", unsignedType(field.bytes)).define("KEY_FIELD", initializerOf(field));
  source.define("KEYS", keysPerItem(field.bytes));
  if (withIndices) source.define("WITH_INDICES", "");
  program_ = source.build(card, {"group_scan.cl", "radix_sort.cl"});
}

u64 RadixSorter::countsBytes(u64 length) {
  const u64 smallestTile = keysPerItem(8) * Desk::kGroup;
  return (std::min(kMostSegments, divideUp(length, smallestTile)) + 1) * kDigits * sizeof(u32);
}

void RadixSorter::sort(Desk& desk, Side& from, Side& to, Buffer& counts, u64 length,
                       u64 bytes) const {
  const u64 segmentSize = roundUp(divideUp(length, kMostSegments), tile_);
  const auto segments = static_cast<u32>(divideUp(length, segmentSize));
  for (u32 shift = 0; shift < 8 * bytes; shift += 8) {
    const Pass pass{order_,
                    padding_,
                    from.start,
                    to.start,
                    static_cast<u32>(length),
                    static_cast<u32>(segmentSize),
                    shift,
                    0};
    desk.launch(*program_, "count_digits", {byValue(pass), from.keys, &counts}, segments);
    desk.launch(*program_, "add_up_counts", {&counts, byValue(segments)}, kDigits);
    desk.launch(*program_, "move_keys",
                {byValue(pass), from.keys, to.keys, &counts, from.indices, to.indices}, segments);
    std::swap(from, to);
  }
}

}  // namespace vma::compute

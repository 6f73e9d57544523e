#include "algorithms/ranked.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace vma::algorithms {
namespace {

/// A rank, an index and a value.
using Ranked = std::array<u64, 3>;

/// Fewer records are sorted by comparing them.
constexpr u64 kFewestToDistribute = 64;
constexpr u64 kMostDigitBits = 11;

/// One stable pass of a radix sort.
template <typename DigitOf>
void distribute(std::span<const Ranked> source, std::span<Ranked> target, u64 bits,
                DigitOf digitOf) {
  std::vector<u64> next(u64{1} << bits);
  for (const Ranked& record : source) {
    ++next[digitOf(record)];
  }
  std::exclusive_scan(next.begin(), next.end(), next.begin(), u64{0});
  for (const Ranked& record : source) {
    target[next[digitOf(record)]++] = record;
  }
}

/// Two passes sort by the highest bits in which the ranks differ, or if they don't, in which the
/// indices do. That mostly leaves few records tied, and those are sorted likewise.
void sortRecords(std::span<Ranked> records, std::span<Ranked> spare) {  // NOLINT(misc-no-recursion)
  if (records.size() < kFewestToDistribute) {
    std::ranges::sort(records);
    return;
  }
  const auto hasFirstRank = [&](const Ranked& record) { return record[0] == records[0][0]; };
  const u64 word = std::ranges::all_of(records, hasFirstRank) ? 1 : 0;
  u64 least = records[0][word];
  u64 most = least;
  for (const Ranked& record : records) {
    least = std::min(least, record[word]);
    most = std::max(most, record[word]);
  }
  if (least == most) return;

  const u64 bits = std::min<u64>(std::bit_width(records.size()) / 2 + 3, kMostDigitBits);
  const u64 differingBits = std::bit_width(most - least);
  const u64 shift = differingBits - std::min(differingBits, 2 * bits);
  const auto prefixOf = [=](const Ranked& record) { return (record[word] - least) >> shift; };
  distribute(records, spare, bits,
             [=](const Ranked& it) { return prefixOf(it) & ((u64{1} << bits) - 1); });
  distribute(spare.first(records.size()), records, bits,
             [=](const Ranked& it) { return prefixOf(it) >> bits; });

  for (u64 begin = 0, end = 1; begin < records.size(); begin = end++) {
    while (end < records.size() && prefixOf(records[end]) == prefixOf(records[begin]))
      ++end;
    if (end - begin > 1) sortRecords(records.subspan(begin, end - begin), spare);
  }
}

}  // namespace

job::Command sortRanked(job::Output records, u64 recordBytes) {
  require(recordBytes == sizeof(Ranked), "records of three 64-bit words");
  return [=](job::Context& /*context*/) {
    // The memory comes from `new`, and so is aligned.
    const std::span ranked(reinterpret_cast<Ranked*>(records->data()),
                           records->size() / sizeof(Ranked));
    std::vector<Ranked> spare(ranked.size());
    sortRecords(ranked, spare);
  };
}

}  // namespace vma::algorithms

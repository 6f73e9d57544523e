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
constexpr u64 kFewestToDistribute = 32;
constexpr u64 kMostBucketBits = 16;

/// A radix sort from the highest digit down, which begins where the ranks differ, or if they don't,
/// where the indices do. Each level takes at least six bits off that difference.
void sortRecords(std::span<Ranked> records, std::span<Ranked> spare) {  // NOLINT(misc-no-recursion)
  if (records.size() < kFewestToDistribute) {
    std::ranges::sort(records);
    return;
  }
  const auto hasFirstRank = [&](const Ranked& record) { return record[0] == records[0][0]; };
  const u64 word = std::ranges::all_of(records, hasFirstRank) ? 1 : 0;
  const auto [lowest, highest] =
      std::ranges::minmax(records, {}, [word](const Ranked& record) { return record[word]; });
  const u64 least = lowest[word];
  const u64 differingBits = std::bit_width(highest[word] - least);
  if (differingBits == 0) return;
  const u64 bits = std::min<u64>({differingBits, std::bit_width(records.size()), kMostBucketBits});
  const auto bucketOf = [&](const Ranked& record) {
    return (record[word] - least) >> (differingBits - bits);
  };

  std::vector<u64> ends(u64{1} << bits);
  for (const Ranked& record : records) {
    ++ends[bucketOf(record)];
  }
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), u64{0});
  for (const Ranked& record : records) {
    spare[ends[bucketOf(record)]++] = record;
  }
  std::ranges::copy(spare.first(records.size()), records.begin());
  u64 begin = 0;
  for (const u64 end : ends) {
    if (end - begin > 1) sortRecords(records.subspan(begin, end - begin), spare);
    begin = end;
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

#include "paging/placement.h"

#include <gtest/gtest.h>

#include "paging/split_by_shard.h"

namespace vma {
namespace {

class Channels : public testing::TestWithParam<std::vector<u32>> {};

TEST_P(Channels, EachShardKeepsItsPagesDenselyAndInOrder) {
  constexpr u64 kPerPage = 3;
  const Placement placement(GetParam());
  std::vector<u64> counts(GetParam().size());
  for (u64 page = 0; page < 5 * placement.channelCount(); ++page) {
    const auto [shard, localPage] = placement.homeOf(page);
    EXPECT_EQ(localPage, counts[shard]++);
    EXPECT_EQ(placement.pageAt(shard, localPage), page);
    const Range local = placement.localRange(shard, {0, page * kPerPage + 2}, kPerPage);
    EXPECT_EQ(local.end, localPage * kPerPage + 2);
  }
  for (u64 shard = 0; shard < counts.size(); ++shard) {
    EXPECT_EQ(counts[shard], 5 * GetParam()[shard]);
  }
}

TEST_P(Channels, ASplitKeepsEachShardsItemsInOrder) {
  const Placement placement(GetParam());
  const auto shardOf = [&](u64 item) { return placement.homeOf(item * item / 7).shard; };
  for (const u64 count : {0, 1, 4096, 50'001}) {
    std::vector<u64> sorted(count);
    const std::vector<Range> slots = splitByShard(count, placement.shardCount(), shardOf,
                                                  [&](u64 item, u64 slot) { sorted[slot] = item; });
    std::vector<u64> expected;
    for (u32 shard = 0; shard < placement.shardCount(); ++shard) {
      EXPECT_EQ(slots[shard].begin, expected.size());
      for (u64 item = 0; item < count; ++item) {
        if (shardOf(item) == shard) expected.push_back(item);
      }
      EXPECT_EQ(slots[shard].end, expected.size());
    }
    EXPECT_EQ(sorted, expected);
  }
}

INSTANTIATE_TEST_SUITE_P(Placement, Channels,
                         testing::Values(std::vector<u32>{1}, std::vector<u32>{2, 2, 2},
                                         std::vector<u32>{7, 0, 3, 1}, std::vector<u32>{4095, 1}));

}  // namespace
}  // namespace vma

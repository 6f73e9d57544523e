// The parts of a snapshot against plain models, and a whole one against threads that write.
#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <set>
#include <thread>

#include "fixture.h"
#include "paging/range_transfer.h"

namespace vma::test {
namespace {

constexpr u64 kLength = 300;

struct Sample {
  ElementSet set;
  std::set<u64> members;
};

Sample randomSet(std::mt19937_64& random) {
  std::set<u64> members;
  if (random() % 2 == 0) {
    const u64 count = 1 + random() % 12;
    const std::shared_ptr<u64[]> indices(new u64[count]);
    for (u64& index : std::span(indices.get(), count)) {
      members.insert(index = random() % kLength);
    }
    return {{indices, count, {*members.begin(), *members.rbegin() + 1}}, members};
  }
  std::vector<Range> ranges;
  for (u64 begin = random() % 100; begin < kLength; begin = ranges.back().end + random() % 200) {
    ranges.push_back({begin, begin + 1 + random() % 9});
    for (u64 index = begin; index < ranges.back().end; ++index) {
      members.insert(index);
    }
  }
  return {ElementSet(ranges), members};
}

TEST(ElementSet, OverlapsExactlyWhereAnElementIsInBoth) {
  std::mt19937_64 random(std::random_device{}());
  for (int round = 0; round < 5000; ++round) {
    const Sample a = randomSet(random);
    const Sample b = randomSet(random);
    const auto isInB = [&](u64 index) { return b.members.contains(index); };
    ASSERT_EQ(a.set.overlaps(b.set), std::ranges::any_of(a.members, isInB));
  }
}

TEST(RangeSet, ItsGapsAreWhatWasNeverAdded) {
  std::mt19937_64 random(std::random_device{}());
  RangeSet set;
  std::vector<bool> added(kLength + 9);
  for (int round = 0; round < 200; ++round) {
    const u64 begin = random() % kLength;
    const Range range{begin, begin + 1 + random() % 9};
    for (const Range gap : set.gapsIn(range)) {
      set.add(gap);
      for (u64 value = gap.begin; value < gap.end; ++value) {
        ASSERT_FALSE(added[value]);
        added[value] = true;
      }
    }
    for (u64 value = 0; value < added.size(); ++value) {
      ASSERT_EQ(set.contains(value), added[value]);
      ASSERT_TRUE(added[value] || !range.contains(value));
    }
  }
}

// Each writer counts up through all its elements, over and over. So in any one instant, its
// elements have one value up to some point, and the value before it from there on.
TEST(Snapshot, IsOneInstantWhileThreadsWrite) {
  constexpr u64 kWriters = 3;
  Fixture fixture({kLength, sizeof(u64), 7}, 5);
  PagedArray& array = fixture.array;
  const auto write = [&](u64 index, u64 value, u64 road) {
    if (road == 0) {
      const auto batch =
          std::make_shared<IndexBatch>(array.storage(), std::span<const u64>(&index, 1));
      array.scatter(batch, bytesOf(value))->run();
      return;
    }
    using Caching = PagedArray::Caching;
    array.store({index, 0}, bytesOf(value), road == 1 ? Caching::Bypass : Caching::Fetch);
  };
  std::vector<std::jthread> writers;
  for (u64 own = 0; own < kWriters; ++own) {
    writers.emplace_back([&, own](const std::stop_token& stop) {
      for (u64 value = 1; !stop.stop_requested(); ++value) {
        for (u64 index = own; index < kLength; index += kWriters) {
          write(index, value, (index / kWriters + value) % 4);
        }
      }
    });
  }

  for (u64 round = 0; round < 30; ++round) {
    const UndoLog::Room room{round % 2 == 0 ? 64 : kMiB, testing::TempDir() + "vma-undo-log"};
    const auto snapshot = std::make_shared<Snapshot>(array.storage(), Range{0, kLength}, room);
    array.take(snapshot)->run();
    std::array<std::array<u64, 20>, kLength / 20> chunks{};
    for (auto& chunk : chunks) {
      array.read(*snapshot, bytesOf(chunk))->run();
    }
    const auto valueAt = [&](u64 index) { return chunks[index / 20][index % 20]; };
    for (u64 index = kWriters; index < kLength; ++index) {
      ASSERT_LE(valueAt(index), valueAt(index - kWriters));
      ASSERT_LE(valueAt(index % kWriters), valueAt(index) + 1);
    }
  }
}

}  // namespace
}  // namespace vma::test

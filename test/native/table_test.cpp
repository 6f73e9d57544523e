// A table on the host card, used by several threads at once.
#include "table/table.h"

#include <gtest/gtest.h>

#include <numeric>
#include <thread>

#include "fixture.h"

namespace vma::test {
namespace {

using namespace std::chrono_literals;
using table::Answer;
using table::Contents;

struct Row {
  u64 key = 0;
  u64 value = 0;
};

constexpr u64 kBatch = 150;

/// The table doesn't own its rows here.
struct TableFixture : Fixture {
  TableFixture()
      : Fixture(Geometry{u64{1} << 40, sizeof(Row), 8, 1}, 1),
        rows({std::shared_ptr<PagedArray>(), &array},
             {.seed = 1, .rowBytes = sizeof(Row), .keyBytes = sizeof(u64)},
             std::vector<table::Kernels>(Cards::kCount), false) {}

  static std::vector<u64> keysFrom(u64 first) {
    std::vector<u64> keys(kBatch);
    std::iota(keys.begin(), keys.end(), first);
    return keys;
  }

  void put(u64 first, u64 value) {
    std::vector<Row> batch;
    for (const u64 key : keysFrom(first)) {
      batch.push_back({key, value});
    }
    const Items items = Items::dense(std::as_bytes(std::span(batch)), sizeof(Row));
    rows.write(keysOf(items, rows.format()), [&](Contents& it) { it.put(items); })->run();
  }

  void remove(u64 first) {
    const std::vector<u64> keys = keysFrom(first);
    const Items items = Items::dense(std::as_bytes(std::span(keys)), sizeof(u64));
    rows.write(items, [&](Contents& it) { EXPECT_EQ(it.remove(items), kBatch); })->run();
  }

  /// The value that all rows of a batch have, or 0 where there are none.
  u64 valueOf(u64 first) {
    const std::vector<u64> keys = keysFrom(first);
    std::vector<std::byte> found(kBatch);
    std::vector<Row> batch(kBatch);
    const Answer answer{found, Answer::Values::Rows, std::as_writable_bytes(std::span(batch))};
    rows.lookUp(Items::dense(std::as_bytes(std::span(keys)), sizeof(u64)), answer)->run();
    for (u64 n = 0; n < kBatch; ++n) {
      EXPECT_EQ(batch[n].value, batch[0].value);
      EXPECT_EQ(batch[n].key, batch[0].value == 0 ? 0 : keys[n]);
    }
    return batch[0].value;
  }

  table::Table rows;
};

TEST(Table, GivesWholeBatchesWhileOtherThreadsGrowItAndMoveItsRows) {
  constexpr u64 kRounds = 40;
  TableFixture fixture;
  const auto write = [&](u64 first) {
    for (u64 round = 1; round <= kRounds; ++round) {
      fixture.put(first, round);
      fixture.put(first + round * kBatch, round);
      fixture.remove(first);
      EXPECT_EQ(fixture.valueOf(first + round * kBatch), round);
    }
  };
  fixture.put(1, 7);
  std::thread one(write, 1'000'000);
  std::thread other(write, 2'000'000);
  while (fixture.rows.size() < (1 + 2 * kRounds) * kBatch && !testing::Test::HasFailure()) {
    EXPECT_EQ(fixture.valueOf(1), 7U);
    EXPECT_LE(fixture.valueOf(1'000'000), kRounds);
    const auto instant = std::make_shared<table::Table::Instant>();
    fixture.rows.hold({.thread = 1, .patience = 10s}, instant)->run();
    EXPECT_EQ(instant->lengths[0] + instant->lengths[1], fixture.rows.size());
    EXPECT_TRUE(fixture.rows.release(instant->hold));
  }
  one.join();
  other.join();
}

TEST(Table, BreaksAHoldThatIsPastItsDeadline) {
  TableFixture fixture;
  const auto instant = std::make_shared<table::Table::Instant>();
  fixture.rows.hold({.thread = 1, .patience = 5ms}, instant)->run();
  fixture.put(1, 1);
  EXPECT_FALSE(fixture.rows.release(instant->hold));
}

TEST(Probe, VisitsEveryBucketOnce) {
  const table::RowFormat format{.keyBytes = sizeof(u64)};
  for (u64 rows = 0; rows < 3000; rows += 7) {
    const u64 buckets = table::bucketsFor(rows);
    ASSERT_GE(table::rowsWithin(buckets), rows);
    std::vector<int> visits(buckets);
    table::Probe probe(format, bytesOf(rows).data(), buckets);
    do {
      ++visits.at(probe.bucket());
    } while (probe.advance());
    ASSERT_EQ(visits, std::vector<int>(buckets, 1));
  }
}

}  // namespace
}  // namespace vma::test

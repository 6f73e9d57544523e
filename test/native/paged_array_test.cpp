// Many threads on a tiny cache, through every road to an element.
#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "fixture.h"
#include "paging/range_transfer.h"

namespace vma::test {
namespace {

using Caching = PagedArray::Caching;
/// It is whole if all its words are equal.
using Element = std::array<u64, 5>;

constexpr u64 kThreads = 4;
constexpr u64 kEach = 60;
constexpr u64 kRounds = 1500;
/// The last element is everybody's counter. The others belong to the threads in turn, so that all
/// share every page, and yet each knows what its own must hold.
constexpr u64 kCounter = kThreads * kEach;

Element elementOf(u64 value) {
  return {value, value, value, value, value};
}

class Worker {
 public:
  Worker(PagedArray& array, u64 number) : array_(array), number_(number), random_(number) {}

  /// Returns how many of its increments succeeded.
  u64 run() {
    u64 increments = 0;
    for (u64 round = 1; round <= kRounds; ++round) {
      const u64 own = random_() % kEach;
      if (succeeds([&] { write(indexOf(own), elementOf(round)); })) {
        oldest_[own] = round;
      }
      newest_[own] = round;
      succeeds([&] { check(random_() % kEach); });
      if (succeeds([&] { increment(); })) ++increments;
    }
    return increments;
  }

 private:
  template <typename Call>
  static bool succeeds(Call call) {
    try {
      call();
      return true;
    } catch (const Error& error) {
      EXPECT_STREQ(error.what(), "An injected failure");
      return false;
    }
  }

  u64 indexOf(u64 own) const { return own * kThreads + number_; }
  Caching anyCaching() { return random_() % 3 == 0 ? Caching::Bypass : Caching::Fetch; }

  void write(u64 index, Element element) {
    Storage& storage = array_.storage();
    const Range range{index, index + 1};
    const u64 road = random_() % 6;
    if (road == 0) {
      const auto batch = std::make_shared<IndexBatch>(storage, std::span<const u64>(&index, 1));
      array_.scatter(batch, bytesOf(element))->run();
    } else if (road <= 2) {
      const OperationPtr operation =
          (road == 1 ? planWrite : planFill)(storage, range, bytesOf(element));
      array_.submit(operation, range, Access::Write);
      operation->run();
    } else {
      array_.store({index, 0}, bytesOf(element), anyCaching());
    }
  }

  void check(u64 own) {
    const u64 index = indexOf(own);
    std::array<Element, 2> found{};
    const u64 road = random_() % 4;
    if (road == 0) {
      const std::array<u64, 2> indices{index, index + 1};
      const auto batch =
          std::make_shared<IndexBatch>(array_.storage(), std::span<const u64>(indices));
      array_.gather(batch, bytesOf(found))->run();
    } else if (road == 1) {
      const Range range{index, index + 2};
      const OperationPtr operation = planRead(array_.storage(), range, bytesOf(found));
      array_.submit(operation, range, Access::Read);
      operation->run();
    } else {
      array_.prefetch({index, kCounter});
      array_.load({index, 0}, bytesOf(found[0]), anyCaching());
    }
    EXPECT_EQ(found, (std::array{elementOf(found[0][0]), elementOf(found[1][0])}));
    EXPECT_TRUE(oldest_[own] <= found[0][0] && found[0][0] <= newest_[own]);
  }

  void increment() {
    Element old{};
    Element next{};
    do {
      array_.load({kCounter, 0}, bytesOf(old), Caching::Fetch);
      next = elementOf(old[0] + 1);
    } while (!array_.compareExchange(kCounter, bytesOf(old), bytesOf(next)));
  }

  PagedArray& array_;
  const u64 number_;
  std::mt19937_64 random_;
  /// A write that failed may or may not have happened.
  std::array<u64, kEach> oldest_{};
  std::array<u64, kEach> newest_{};
};

/// Returns the increments that succeeded, and the counter's value.
std::pair<u64, u64> hammer(u64 frames, bool withFailures) {
  Fixture fixture({kCounter + 1, sizeof(Element), 7}, frames);
  RiggedDevice& device = *immortal<Cards>().devices[1];
  std::atomic<u64> increments = 0;
  std::atomic<u64> running = kThreads;
  {
    std::vector<std::jthread> threads;
    for (u64 n = 0; n < kThreads; ++n) {
      threads.emplace_back([&, n] {
        increments += Worker(fixture.array, n).run();
        --running;
      });
    }
    for (u64 round = 0; running > 0; ++round) {
      if (withFailures) device.fail(0, 2, static_cast<RiggedDevice::Timing>(round % 2));
      immortal<Cards>().list[round % Cards::kCount]->lookup().expectTask();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
  device.fail(0, 0, RiggedDevice::Timing::AtOnce);
  fixture.array.flush()->run();
  Element counter{};
  fixture.array.load({kCounter, 0}, bytesOf(counter), Caching::Bypass);
  return {increments, counter[0]};
}

TEST(PagedArray, ThreadsSeeTheirOwnWritesAndLoseNoUpdate) {
  for (const u64 frames : {1, 3, 17}) {
    EXPECT_EQ(hammer(frames, false), std::pair(kThreads * kRounds, kThreads * kRounds));
  }
}

TEST(PagedArray, FailuresLoseNothingThatWasAccepted) {
  const auto [increments, counter] = hammer(9, true);
  EXPECT_EQ(counter, increments);
  EXPECT_GT(immortal<Cards>().devices[1]->failures(), 0);
  EXPECT_EQ(immortal<Cards>().list[1]->allocatedBytes(), 0);
}

TEST(PagedArray, ALockOfADeadOwnerIsFreedWithANewVersion) {
  constexpr u32 kOwner = 5;
  Fixture fixture({10, sizeof(u64), 10}, 1);
  u64 value = 7;
  fixture.array.store({0, 0}, bytesOf(value), Caching::Fetch);
  auto& lock = *reinterpret_cast<std::atomic<u32>*>(fixture.table.bytes().data());
  const u32 version = lock.exchange(kOwner << 1 | 1);

  fixture.array.table().recover(kOwner + 1);
  EXPECT_EQ(lock % 2, 1);
  fixture.array.table().recover(kOwner);
  EXPECT_EQ(lock, version + 2);
}

}  // namespace
}  // namespace vma::test

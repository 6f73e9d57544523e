// The host's side of the queries: plain loops, merges and copies across two cards.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "compute/copy.h"
#include "compute/scan.h"
#include "compute/select.h"
#include "compute/sort.h"
#include "fixture.h"

namespace vma::test {
namespace {

using namespace compute;

constexpr u64 kLength = 5003;
constexpr Field kWord{0, sizeof(u32), Kind::Unsigned, 1};

class Compute : public testing::Test {
 protected:
  Compute() {
    std::ranges::generate(words_, std::mt19937(1));
    all_.write(std::as_bytes(std::span(words_)));
  }

  std::vector<u32> contents() const {
    std::vector<u32> found(kLength);
    all_.read(std::as_writable_bytes(std::span(found)));
    return found;
  }

  Fixture fixture_{{kLength, sizeof(u32), 37}, 1};
  const Slice all_{&fixture_.array.storage(), {0, kLength}};
  std::vector<u32> words_ = std::vector<u32>(kLength);
};

TEST_F(Compute, SortsScansAndCopies) {
  sort(all_, kWord, true);
  std::ranges::sort(words_, std::greater());
  EXPECT_EQ(contents(), words_);

  scan(all_, kWord, true);
  std::inclusive_scan(words_.begin(), words_.end(), words_.begin());
  copy(all_.narrowedTo({0, 4000}), all_.narrowedTo({3, 4003}));
  std::copy_backward(words_.begin(), words_.begin() + 4000, words_.begin() + 4003);
  EXPECT_EQ(contents(), words_);
}

TEST_F(Compute, AnswersQueries) {
  Query query;
  query.slice = all_;
  query.field = kWord;
  query.order = Order(kWord, false, Order::Nans::Last);
  EXPECT_EQ(sumMatches(query).low, std::accumulate(words_.begin(), words_.end(), u64{0}));
  EXPECT_EQ(findMatches(query, 3, Surplus::Ignore), (std::vector<u64>{0, 1, 2}));

  const std::vector<Ranked> best = bestMatches(query, 900);
  std::ranges::sort(words_);
  EXPECT_EQ(best.at(899).bits, words_[899]);
}

}  // namespace
}  // namespace vma::test

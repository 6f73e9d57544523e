#include "paging/page_index.h"

#include <gmock/gmock.h>

#include <map>
#include <numeric>
#include <random>

namespace vma {
namespace {

// Its 16 slots are often half full, so runs collide and wrap round the table's end.
TEST(PageIndex, ActsLikeAMap) {
  constexpr u64 kFrames = 8;
  constexpr u64 kPages = 3000;
  PageIndex index(kFrames, kPages);
  std::map<u64, Frame> model;
  std::vector<u64> everyPage(kPages);
  std::iota(everyPage.begin(), everyPage.end(), 0);
  std::mt19937 random(testing::UnitTest::GetInstance()->random_seed());

  for (Frame step = 0; step < 500; ++step) {
    if (model.size() == kFrames) {
      const auto leaving = std::next(model.begin(), static_cast<int>(random() % kFrames));
      index.remove(model.extract(leaving).key());
    }
    if (const u64 page = random() % kPages; model.emplace(page, step).second) index.add(page, step);

    std::map<u64, Frame> matched;
    for (const auto [position, frame] : index.match(everyPage, 1)) {
      matched.emplace(position, frame);
    }
    ASSERT_EQ(matched, model);
    ASSERT_EQ(index.framesWithin({0, kPages}).size(), model.size());
  }
}

}  // namespace
}  // namespace vma

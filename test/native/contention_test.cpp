#include "engine/contention.h"

#include <gtest/gtest.h>

namespace vma {
namespace {

bool prefersCopiesAfter(std::initializer_list<int> micros) {
  Contention contention;
  for (const int took : micros) {
    contention.noteBatchByKernel(std::chrono::microseconds(took));
  }
  return contention.prefersCopies(16);
}

TEST(Contention, NoticesSlowKernelsThatAlternateWithQuickerOnes) {
  EXPECT_TRUE(prefersCopiesAfter({2500, 900, 2500}));
  EXPECT_TRUE(prefersCopiesAfter({2500, 20, 2500}));
}

TEST(Contention, OverlooksALoneDelay) {
  EXPECT_FALSE(prefersCopiesAfter({20, 9000, 20, 20, 20, 9000}));
}

}  // namespace
}  // namespace vma

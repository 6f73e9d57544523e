#include "engine/spare_memory.h"

#include <gtest/gtest.h>

namespace vma {
namespace {

constexpr u64 kLength = 100'000;

// Memory that comes from the system is zeroed, so the mark shows that this is the same.
TEST(SpareMemory, ServesTheNextListOfALikeLength) {
  allocateList<u64>(kLength).get()[kLength - 1] = 7;
  EXPECT_EQ(allocateList<u64>(kLength + 1000).get()[kLength - 1], 7U);
}

TEST(SpareMemory, StaysWithAListUntilItsLastOwnerIsGone) {
  auto first = allocateList<u32>(kLength);
  const std::shared_ptr<const u32[]> lastOwner = first;
  first.reset();
  EXPECT_NE(allocateList<u32>(kLength).get(), lastOwner.get());
}

}  // namespace
}  // namespace vma

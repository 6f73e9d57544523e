#include "device/opencl/build_log.h"

#include <gtest/gtest.h>

namespace vma::cl {
namespace {

TEST(BuildLog, GivesTheUsersOwnLines) {
  const std::string source = "a\n#line 1 \"prelude\"\nb\n#line 1 \"code\"\nc\nd\n";
  EXPECT_EQ(withOwnLineNumbers("<kernel>:6:5: bad\n<kernel>:3:1: note <kernel>:x", source),
            "code:2:5: bad\nprelude:1:1: note <kernel>:x");
  EXPECT_EQ(withOwnLineNumbers("input.cl:5:3: bad", source), "code:1:3: bad");
  EXPECT_EQ(withOwnLineNumbers("<kernel>:1:2: bad", source), "<kernel>:1:2: bad");
}

}  // namespace
}  // namespace vma::cl

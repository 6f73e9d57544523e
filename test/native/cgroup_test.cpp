#include "base/cgroup.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <random>

namespace vma {
namespace {

constexpr u64 kMachine = 64'000;
constexpr const char* kVersion1Unlimited = "9223372036854771712\n";

/// A made-up /proc and /sys in a temporary folder.
class Cgroups : public testing::Test {
 protected:
  ~Cgroups() override { std::filesystem::remove_all(root_); }

  void write(const std::string& path, const std::string& text) const {
    const std::filesystem::path file = root_ + path;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << text;
  }

  void joinVersion2(const std::string& group) const {
    write("/proc/self/cgroup", "0::" + group + "\n");
    write("/proc/self/mountinfo",
          "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
          "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
  }

  /// Version 2 is mounted too, without controllers, as on systemd's "hybrid" systems.
  void joinVersion1(const std::string& group, const std::string& mountedGroup) const {
    write("/proc/self/cgroup", "5:cpu:/other\n4:blkio,memory:" + group + "\n0::/\n");
    write("/proc/self/mountinfo", "31 30 0:27 " + mountedGroup +
                                      " /my\\040groups rw - cgroup cgroup rw,blkio,memory\n"
                                      "32 30 0:28 / /cpu rw - cgroup cgroup rw,cpu\n"
                                      "33 30 0:29 / /unified rw - cgroup2 cgroup2 rw\n");
  }

  CgroupMemory find() const { return CgroupMemory(root_); }

 private:
  std::string root_ = testing::TempDir() + "vma-cgroup-" + std::to_string(std::random_device()());
};

TEST_F(Cgroups, WithoutAnyTheMachineCounts) {
  EXPECT_EQ(find().totalBytes(kMachine), kMachine);
  EXPECT_EQ(find().availableBytes(kMachine), kMachine);
}

TEST_F(Cgroups, CachedFilesAreRoomButSharedMemoryIsNot) {
  joinVersion2("/");
  write("/sys/fs/cgroup/memory.max", "1000\n");
  write("/sys/fs/cgroup/memory.current", "900\n");
  write("/sys/fs/cgroup/memory.stat",
        "anon 300\nfile 600\nshmem 100\ninactive_file 350\nactive_file 150\n");
  EXPECT_EQ(find().totalBytes(kMachine), 1000U);
  EXPECT_EQ(find().availableBytes(kMachine), 600U);
  EXPECT_EQ(find().availableBytes(70), 70U);
}

TEST_F(Cgroups, TheTightestOfNestedGroupsCounts) {
  joinVersion2("/pod/app:1/worker");
  write("/sys/fs/cgroup/pod/app:1/worker/memory.max", "max\n");
  write("/sys/fs/cgroup/pod/app:1/memory.max", "2000\n");
  write("/sys/fs/cgroup/pod/app:1/memory.current", "100\n");
  write("/sys/fs/cgroup/pod/memory.max", "5000\n");
  write("/sys/fs/cgroup/pod/memory.current", "4700\n");
  EXPECT_EQ(find().totalBytes(kMachine), 2000U);
  EXPECT_EQ(find().availableBytes(kMachine), 300U);
}

TEST_F(Cgroups, ChangesAreSeenAndAnOverdrawnGroupHasNoRoom) {
  joinVersion2("/app");
  write("/sys/fs/cgroup/app/memory.current", "800\n");
  const CgroupMemory memory = find();
  EXPECT_EQ(memory.availableBytes(kMachine), kMachine);
  write("/sys/fs/cgroup/app/memory.high", "700\n");
  EXPECT_EQ(memory.availableBytes(kMachine), 0U);
}

TEST_F(Cgroups, AGroupOutOfSightIsNotTakenForTheVisibleOne) {
  joinVersion2("/../elsewhere");
  write("/sys/fs/cgroup/memory.max", "1000\n");
  EXPECT_EQ(find().totalBytes(kMachine), kMachine);
}

TEST_F(Cgroups, Version1CountsTheCacheOfInnerGroups) {
  joinVersion1("/jobs/7", "/");
  write("/my groups/jobs/7/memory.limit_in_bytes", kVersion1Unlimited);
  write("/my groups/jobs/memory.limit_in_bytes", "3000\n");
  write("/my groups/jobs/memory.usage_in_bytes", "2500\n");
  write("/my groups/jobs/memory.stat",
        "inactive_file 1\nactive_file 2\ntotal_inactive_file 400\ntotal_active_file 300\n");
  EXPECT_EQ(find().totalBytes(kMachine), 3000U);
  EXPECT_EQ(find().availableBytes(kMachine), 1200U);
}

TEST_F(Cgroups, AVersion1ContainerSeesItsGroupAsTheTopAndInheritsALimit) {
  joinVersion1("/task/box", "/task/box");
  write("/my groups/memory.limit_in_bytes", kVersion1Unlimited);
  write("/my groups/memory.usage_in_bytes", "500\n");
  write("/my groups/memory.stat", "cache 0\nhierarchical_memory_limit 4000\n");
  EXPECT_EQ(find().totalBytes(kMachine), 4000U);
  EXPECT_EQ(find().availableBytes(kMachine), 3500U);
}

}  // namespace
}  // namespace vma

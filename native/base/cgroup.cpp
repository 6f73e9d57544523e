#include "base/cgroup.h"

#include <algorithm>
#include <fstream>
#include <initializer_list>
#include <limits>
#include <sstream>
#include <string_view>

namespace vma {
namespace {

constexpr u64 kUnlimited = std::numeric_limits<u64>::max();

/// Version 1 writes "no limit" as a number just below 2^63.
constexpr u64 kLargestLimit = u64{1} << 62;

/// The process's group, as a path from the root of the tree that has the memory controller.
struct Membership {
  bool isVersion1;
  std::string path;
};

/// A place where that tree shows, from the group `top` down.
struct Mount {
  std::string top;
  std::string folder;
};

bool listsMemory(const std::string& commaSeparated) {
  return ("," + commaSeparated + ",").find(",memory,") != std::string::npos;
}

/// Makes the root "", so that a child is always its parent's path, a slash and a name.
std::string withoutFinalSlash(std::string path) {
  if (path.ends_with('/')) path.pop_back();
  return path;
}

/// Each line is "number:controllers:path". Version 2's has no controllers, and counts only where
/// version 1 doesn't have the memory controller.
std::optional<Membership> findMembership(const std::string& root) {
  std::ifstream file(root + "/proc/self/cgroup");
  std::optional<Membership> version2;
  std::string number;
  std::string controllers;
  std::string path;
  while (std::getline(file, number, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, path)) {
    if (listsMemory(controllers)) return Membership{true, withoutFinalSlash(path)};
    if (controllers.empty()) version2 = Membership{false, withoutFinalSlash(path)};
  }
  return version2;
}

/// The list of mounts writes a space or a backslash as a backslash and three octal digits.
std::string unescape(std::string text) {
  for (auto at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 1)) {
    int code = 0;
    std::istringstream(text.substr(at + 1, 3)) >> std::oct >> code;
    text.replace(at, 4, 1, static_cast<char>(code));
  }
  return text;
}

/// Each line is "id parent device top folder options… - type source options". A later mount may
/// cover an earlier one, so the last that shows the group is taken.
std::optional<Mount> findMount(const std::string& root, const Membership& membership) {
  std::ifstream file(root + "/proc/self/mountinfo");
  std::optional<Mount> found;
  for (std::string line; std::getline(file, line);) {
    std::istringstream fields(line);
    std::string skipped;
    std::string top;
    std::string folder;
    fields >> skipped >> skipped >> skipped >> top >> folder;
    while (fields && skipped != "-")
      fields >> skipped;
    std::string type;
    std::string options;
    fields >> type >> skipped >> options;

    const bool hasMemory =
        membership.isVersion1 ? type == "cgroup" && listsMemory(options) : type == "cgroup2";
    top = withoutFinalSlash(unescape(top));
    if (hasMemory && (membership.path + "/").starts_with(top + "/")) {
      found = Mount{top, unescape(folder)};
    }
  }
  return found;
}

/// Empty for a missing file, and for version 2's "max".
std::optional<u64> readNumber(const std::string& path) {
  u64 number = 0;
  if (std::ifstream(path) >> number) return number;
  return std::nullopt;
}

/// Adds up some of a group's statistics. Empty if it has none of them.
std::optional<u64> sumStatistics(const std::string& folder,
                                 std::initializer_list<std::string_view> keys) {
  std::ifstream file(folder + "/memory.stat");
  std::optional<u64> sum;
  std::string key;
  u64 value = 0;
  while (file >> key >> value) {
    if (std::find(keys.begin(), keys.end(), key) != keys.end()) sum = sum.value_or(0) + value;
  }
  return sum;
}

}  // namespace

CgroupMemory::CgroupMemory(const std::string& root) {
  const auto membership = findMembership(root);
  const auto mount = membership ? findMount(root, *membership) : std::nullopt;
  if (!mount) return;
  isVersion1_ = membership->isVersion1;

  std::string path = membership->path.substr(mount->top.size());
  // A process that was moved out of its container's groups cannot see its own.
  if ((path + "/").starts_with("/../")) return;
  const std::string top = root + mount->folder;
  for (; !path.empty(); path.erase(path.rfind('/'))) {
    groups_.push_back({top + path, std::nullopt});
  }
  groups_.push_back({top, sumStatistics(top, {"hierarchical_memory_limit"})});
}

u64 CgroupMemory::totalBytes(u64 machineBytes) const {
  u64 total = machineBytes;
  for (const Group& group : groups_)
    total = std::min(total, limitOf(group));
  return total;
}

u64 CgroupMemory::availableBytes(u64 machineBytes) const {
  u64 available = machineBytes;
  for (const Group& group : groups_) {
    const u64 limit = limitOf(group);
    if (limit > kLargestLimit) continue;
    available = std::min(available, limit - std::min(limit, usageOf(group)));
  }
  return available;
}

u64 CgroupMemory::limitOf(const Group& group) const {
  const auto read = [&](const char* name) {
    return readNumber(group.folder + name).value_or(kUnlimited);
  };
  if (isVersion1_) {
    return std::min(read("/memory.limit_in_bytes"), group.inheritedLimit.value_or(kUnlimited));
  }
  // Past memory.high a process isn't killed, but slowed almost to a halt.
  return std::min(read("/memory.max"), read("/memory.high"));
}

// The kernel lists tmpfs and shared memory, which it cannot drop, apart from these cached files.
u64 CgroupMemory::usageOf(const Group& group) const {
  const char* usageFile = isVersion1_ ? "/memory.usage_in_bytes" : "/memory.current";
  const u64 usage = readNumber(group.folder + usageFile).value_or(0);
  const auto cached =
      isVersion1_ ? sumStatistics(group.folder, {"total_active_file", "total_inactive_file"})
                  : sumStatistics(group.folder, {"active_file", "inactive_file"});
  return usage - std::min(usage, cached.value_or(0));
}

}  // namespace vma

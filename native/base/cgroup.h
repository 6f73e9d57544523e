#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/types.h"

namespace vma {

/// The limits that Linux's control groups put on this process's RAM, as in a container or a systemd
/// service. The groups are found once. Their figures are read at each call, since they can change.
class CgroupMemory {
 public:
  /// `root` is put before every path, so that a test can supply its own /proc and /sys.
  explicit CgroupMemory(const std::string& root = "");

  /// The lowest of `machineBytes` and the limits of the process's group and of those around it.
  u64 totalBytes(u64 machineBytes) const;

  /// The least room that any of these groups has left, and at most `machineBytes`. Cached files
  /// count as room, because the kernel drops them before it kills a process.
  u64 availableBytes(u64 machineBytes) const;

 private:
  struct Group {
    std::string folder;
    /// What groups that a container cannot see impose on this one. Only version 1 tells.
    std::optional<u64> inheritedLimit;
  };

  u64 limitOf(const Group& group) const;
  u64 usageOf(const Group& group) const;

  bool isVersion1_ = false;
  std::vector<Group> groups_;
};

}  // namespace vma

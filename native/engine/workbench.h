#pragma once

#include <array>
#include <memory>

#include "base/platform.h"
#include "device/device.h"
#include "engine/storage_check.h"

namespace vma {

/// What a task has to itself while it runs: a stream, pinned staging memory and a little VRAM.
/// Each is made at its first use and then kept, so that no call pays for pinning or allocation.
class Workbench : Immovable {
 public:
  enum class Scratch { Indices, Values, Workspace };

  static constexpr u64 kMappedBytes = 256 * kKiB;

  /// `policy` is the card's, and is settled before the first task runs.
  Workbench(Device& device, StreamRole role, const StoragePolicy& policy);

  StreamRole role() const { return role_; }
  bool isForShortWork() const { return role_ == StreamRole::Lookup || role_ == StreamRole::Store; }
  Stream& stream();
  /// Waits for the stream's commands, if it has any: a task may have needed none.
  void finish();
  /// The same, whatever becomes of them.
  void abandon() noexcept;

  /// The size of one staging slot.
  u64 slotBytes() const { return slotBytes_; }
  u64 scratchBytes(Scratch scratch) const;
  Buffer& scratch(Scratch scratch);
  /// `kMappedBytes` of host memory that kernels can use, or null where the card has none.
  Buffer* mapped(Scratch scratch);

  /// Moves `chunks` pieces through the staging slots, so that the host works on one while the
  /// link carries others. `issue(chunk, slot)` fills the slot and issues the chunk's commands;
  /// `collect(chunk, slot)` runs when they are done. Both are called in the chunks' order.
  template <typename Issue, typename Collect>
  void pipeline(u64 chunks, Issue issue, Collect collect) {
    std::array<Stream::Mark, kSlots> marks{};
    for (u64 step = 0; step < chunks + kSlots; ++step) {
      const u64 number = step % kSlots;
      if (step >= kSlots) {
        stream().wait(marks[number]);
        collect(step - kSlots, slot(number));
      }
      if (step < chunks) {
        issue(step, slot(number));
        marks[number] = stream().mark();
      }
    }
  }

 private:
  static constexpr u64 kSlots = 3;

  Bytes slot(u64 number);

  Device& device_;
  const StreamRole role_;
  const StoragePolicy& policy_;
  const u64 slotBytes_;
  std::unique_ptr<platform::PageMemory> staging_;
  std::unique_ptr<Pin> stagingPin_;
  std::array<std::unique_ptr<Buffer>, 3> scratch_;
  std::array<std::unique_ptr<Buffer>, 3> mapped_;
  std::unique_ptr<Stream> stream_;
};

}  // namespace vma

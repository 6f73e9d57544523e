#pragma once

#include <atomic>
#include <optional>

#include "base/types.h"

namespace vma {

using Frame = u32;

/// The cache's memory. JavaScript makes it, and keeps it alive for as long as the array lives.
struct CacheMemory {
  /// The frames, each of one page.
  Bytes frames;
  /// A record for each frame, then the hints.
  Bytes table;
};

/// The part of the cache's bookkeeping that JavaScript reads, so that a hit needs no native call.
/// lib/array/cache/frame-table.ts mirrors this layout.
///
/// A hint maps a page's hash to a frame, and may be stale: only the frame's tag says which page it
/// holds. A frame's lock word is its version while even, and names the lock's owner while odd.
/// Every unlock makes a new version, so a reader that sees one version before and after its read
/// has read a whole element of the right page.
class FrameTable : Immovable {
  struct Record;

 public:
  static constexpr u64 kRecordBytes = 64;
  /// JavaScript owners are numbered from here; native code is owner 0.
  static constexpr u32 kFirstOwner = 1;

  /// One frame's lock.
  class Guard {
   public:
    explicit Guard(Record& record, std::byte* bytes);
    Guard(Guard&& other) noexcept;
    Guard& operator=(Guard&&) = delete;
    ~Guard();

    std::byte* bytes() const { return bytes_; }
    bool holds(u64 page) const;
    void markDirty() const;

   private:
    friend class FrameTable;
    Record* record_;
    std::byte* bytes_;
  };

  FrameTable(const CacheMemory& memory, u64 pageBytes);

  u32 frameCount() const { return frameCount_; }
  std::byte* bytesOf(Frame frame) const { return frames_ + frame * pageBytes_; }

  /// Locks the frame that holds a page, if the hints lead to it. It needs no other lock.
  std::optional<Guard> lockPage(u64 page);
  /// Frees the locks of an owner that will never run again. It needs no other lock.
  void recover(u32 owner);

  // The rest is for the cache, under its array's mutex.

  Guard lock(Frame frame) { return Guard(recordOf(frame), bytesOf(frame)); }
  /// Makes a page visible to hits, or renews its hint.
  Guard publish(Frame frame, u64 page);
  /// Hides a frame from hits, and takes its dirty mark.
  bool withdraw(Frame frame);
  bool isDirty(Frame frame) const;
  void markReferenced(Frame frame);
  /// Takes the mark that a hit leaves.
  bool takeReferenced(Frame frame);

 private:
  Record& recordOf(Frame frame) const;
  u32 hintOf(u64 page) const;
  Frame frameAt(u32 hint) const;
  bool isInUse(u32 hint) const;

  std::byte* const frames_;
  const u64 pageBytes_;
  const u32 frameCount_;
  Record* const records_;
  u32* hints_ = nullptr;
  u32 hashShift_ = 0;
};

}  // namespace vma

#pragma once

#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "engine/card.h"

namespace vma::job {

/// A job's temporary VRAM: planned first, then taken all at once, before anything changes.
///
/// Allocating costs more than a small job does, so each card keeps a few buffers for those, within
/// the headroom of its budget. Larger needs are admitted like an array's, and freed with the job.
class Scratch : Immovable {
 public:
  enum class Reuse { No, Yes };

  /// Begins the message of an error about a lack of VRAM, as in "The scratch memory for sort".
  std::string purpose;

  /// Buffers are numbered in the order planned. One of 0 bytes is left for `takeLate`.
  void plan(Card& card, u64 bytes);
  /// Throws Code::OutOfMemory. The content is undefined. Any thread may call it, again and again.
  void take();
  /// For a buffer whose size a kernel has found out.
  void takeLate(u64 number, u64 bytes);
  /// Null unless the buffer has been taken, on this card.
  Buffer* find(const Card& card, u64 number) const;
  /// Call it when no command uses the buffers any more. They can then be taken anew.
  void release(Reuse reuse);

 private:
  struct Entry {
    Card* card = nullptr;
    bool isLate = false;
    u64 bytes = 0;
    std::unique_ptr<Buffer> pooled;
    Card::Allocation admitted;
  };

  void takeEntries(std::span<Entry> entries);
  void admit(std::span<Entry> entries);

  std::mutex mutex_;
  bool isTaken_ = false;
  std::vector<Entry> entries_;
};

}  // namespace vma::job

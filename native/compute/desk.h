#pragma once

#include <memory>
#include <string>

#include "engine/card.h"

namespace vma::compute {

/// Kernels and the host trade small results in slots: a `ulong2` in OpenCL C.
struct Slot {
  u64 x = 0;
  u64 y = 0;
};

/// What one job needs to drive one card: a stream, a board of slots in VRAM, and a pinned copy of
/// that board. A job may hold desks on many cards. They are pooled, so that no call pays for them.
class Desk : Immovable {
 public:
  static constexpr u64 kSlots = 256 * kKiB;
  /// The work-items in every group of the built-in kernels.
  static constexpr u64 kGroup = 256;

  explicit Desk(Card& card);
  /// Waits for whatever still runs, as after an exception.
  ~Desk();

  Stream& stream();
  /// Waits for the stream's commands, and throws if one failed.
  void finish();

  void launch(Program& program, const std::string& kernel,
              std::initializer_list<KernelArgument> arguments, u64 groups);

  Buffer& board();
  /// The host's side of the board.
  std::span<Slot> mailbox();
  void clearFirstSlot() { stream().zero(board(), sizeof(Slot)); }
  /// Starts to copy the mailbox's first slots to the board. Leave them alone until a wait.
  void post(u64 slots);
  /// Waits for the commands so far, and gives the board's first slots.
  std::span<const Slot> fetch(u64 slots);

  /// These two are done when they return.
  void upload(Buffer& target, u64 offset, ConstBytes source);
  void download(const Buffer& source, u64 offset, Bytes target);

 private:
  struct Kit;
  struct Pool;

  Card& card_;
  std::unique_ptr<Kit> kit_;
  bool isIdle_ = true;
};

}  // namespace vma::compute

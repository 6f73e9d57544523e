#pragma once

#include <string>
#include <vector>

#include "engine/card.h"

namespace vma::compute {

/// A job's temporary VRAM: planned first, then taken all at once, before anything changes.
///
/// Allocating costs more than a small job does, so each card keeps a few buffers for those, within
/// the headroom of its budget. Larger needs are admitted like an array's, and freed with the job.
class Scratch : Immovable {
 public:
  using Ticket = u64;

  ~Scratch();

  Ticket plan(Card& card, u64 bytes);
  /// Throws Code::OutOfMemory, in a message that `purpose` begins. The content is undefined.
  void take(const std::string& purpose);
  Buffer& operator[](Ticket ticket) const;

 private:
  struct Entry {
    Card* card = nullptr;
    u64 bytes = 0;
    std::unique_ptr<Buffer> kept;
    Card::Allocation admitted;
  };

  bool isSmall() const;
  void admit(const std::string& purpose);

  std::vector<Entry> entries_;
};

}  // namespace vma::compute

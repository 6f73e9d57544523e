#pragma once

#include "engine/card.h"

namespace vma {

struct LinkRates {
  double readBytesPerSecond = 0;
  double writeBytesPerSecond = 0;
  /// Of one small blocking read.
  double latencyMicros = 0;
};

/// Times copies of `bytes` between pinned memory and the card, and checks what comes back. Other
/// work on the card lowers the figures.
LinkRates measureLink(Card& card, u64 bytes);

}  // namespace vma

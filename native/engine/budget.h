#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/card.h"

namespace vma {

struct Demand {
  Card* card = nullptr;
  u64 bytes = 0;
};

/// Permission to allocate. Drivers take memory only at a buffer's first use and can't be trusted to
/// refuse, so every large allocation is admitted here first. Keep the admission until the buffers
/// have been touched: meanwhile its bytes count as taken, for other threads' admissions.
class Admission : Immovable {
 public:
  /// Throws Code::OutOfMemory with the bytes needed and free on each card. `purpose` begins that
  /// message, as in "The array". A card may come up more than once.
  Admission(std::span<const Demand> demands, const std::string& purpose);
  ~Admission();

 private:
  /// Makes the promise, or gives a card that lacks the room, and writes the report.
  Card* tryToPromise(std::string& report);

  std::vector<Demand> demands_;
};

}  // namespace vma

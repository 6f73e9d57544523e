#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/card.h"

namespace vma {

struct Demand {
  Card* card = nullptr;
  u64 bytes = 0;
};

/// Holds VRAM that it can do without, and gives it up when an array or a job needs the room.
class Borrower : Immovable {
 public:
  static void enrol(std::weak_ptr<Borrower> borrower);

  virtual ~Borrower() = default;
  /// Frees some of what it has on the card, and says whether it had any. Any thread may call it,
  /// but those of the lanes for reads and writes.
  virtual bool giveBack(const Card& card) = 0;
};

/// Whether borrowers have to make way.
enum class Priority { Essential, Borrowing };

/// Permission to allocate. Drivers take memory only at a buffer's first use and can't be trusted to
/// refuse, so every large allocation is admitted here first. Keep the admission until the buffers
/// have been touched: meanwhile its bytes count as taken, for other threads' admissions.
class Admission : Immovable {
 public:
  /// Throws Code::OutOfMemory with the bytes needed and free on each card. `purpose` begins that
  /// message, as in "The array". A card may come up more than once.
  Admission(std::span<const Demand> demands, const std::string& purpose,
            Priority priority = Priority::Essential);
  ~Admission();

 private:
  /// Makes the promise, or gives a card that lacks the room, and writes the report.
  Card* tryToPromise(std::string& report);

  std::vector<Demand> demands_;
};

}  // namespace vma

#include <queue>
#include <tuple>

#include "compute/desk.h"
#include "compute/sort.h"

namespace vma::compute {
namespace {

/// Reads one run through a window in host memory.
class Cursor {
 public:
  Cursor(const Run& run, u64 windowSize) : run_(run), windowSize_(windowSize) { refill(); }

  const std::byte* element() const {
    return &elements_[(position_ - window_.begin) * run_.part.elementBytes()];
  }
  /// Where the element stood in the array, which settles ties between runs.
  u64 origin() const {
    return run_.part.globalIndex(run_.part.local.begin + indices_[position_ - window_.begin]);
  }

  /// Returns false at the run's end.
  bool advance() {
    if (++position_ == run_.part.local.size()) return false;
    if (position_ == window_.end) refill();
    return true;
  }

 private:
  void refill() {
    const u64 elementBytes = run_.part.elementBytes();
    window_ = {position_, std::min(position_ + windowSize_, run_.part.local.size())};
    elements_.resize(window_.size() * elementBytes);
    indices_.resize(window_.size());
    Desk desk(run_.part.card());
    desk.download(*run_.elements, position_ * elementBytes, elements_);
    desk.download(*run_.indices, position_ * sizeof(u32),
                  std::as_writable_bytes(std::span(indices_)));
    run_.part.shard->bytesFrom += window_.size() * (elementBytes + sizeof(u32));
  }

  Run run_;
  u64 windowSize_;
  u64 position_ = 0;
  Range window_;
  std::vector<std::byte> elements_;
  std::vector<u32> indices_;
};

}  // namespace

void merge(std::span<const Run> runs, const Field& field, const Order& order, const Slice& target) {
  const u64 elementBytes = target.elementBytes();
  const u64 blockSize = std::min(blockSizeFor(elementBytes), target.size());
  std::vector<std::byte> block(blockSize * elementBytes);
  std::vector<Cursor> cursors;
  cursors.reserve(runs.size());

  using Head = std::tuple<u64, u64, Cursor*>;  // Its rank and its origin.
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  const auto enter = [&](Cursor& cursor) {
    heads.emplace(order.rankOf(field.load(cursor.element()), field), cursor.origin(), &cursor);
  };
  for (const Run& run : runs) {
    enter(cursors.emplace_back(run, divideUp(blockSize, runs.size())));
  }

  for (const Range elements : cutInto(target.elements, blockSize)) {
    for (u64 n = 0; n < elements.size(); ++n) {
      Cursor& cursor = *std::get<Cursor*>(heads.top());
      heads.pop();
      std::memcpy(&block[n * elementBytes], cursor.element(), elementBytes);
      if (cursor.advance()) enter(cursor);
    }
    target.narrowedTo(elements).write(block);
  }
}

}  // namespace vma::compute

#include "compute/cell_offsets.h"

#include <limits>

#include "base/error.h"
#include "compute/desk.h"
#include "compute/programs.h"

namespace vma::compute {
namespace {

[[noreturn]] void refuseUnsorted() {
  throw Error(Code::InvalidArgument, "The array is not sorted by its cell ids: sort it first");
}

/// A binary search for each cell, which takes the same time however the ids are spread.
void searchOnCard(const Part& sorted, const Field& field, const Part& offsets) {
  const auto kernels = elementKernels(sorted.card());
  const std::vector<Piece> pieces = sorted.pieces();
  Desk desk(sorted.card());
  desk.clearFirstSlot();
  const Piece* previous = pieces.data();
  for (const Piece& piece : pieces) {
    const u32 previousLast = previous->begin + previous->count - 1;
    desk.launch(*kernels, "check_sorted",
                {piece.slab, byValue(argumentOf(sorted, piece)), byValue(field), previous->slab,
                 byValue(previousLast), &desk.board()},
                divideUp(piece.count, Desk::kGroup));
    previous = &piece;
  }
  for (const Piece& cells : offsets.pieces()) {
    for (const Piece& piece : pieces) {
      desk.launch(*kernels, "count_below_cells",
                  {piece.slab, byValue(argumentOf(sorted, piece)), byValue(field), cells.slab,
                   byValue(argumentOf(offsets, cells)), &desk.board()},
                  divideUp(cells.count, Desk::kGroup));
    }
  }
  if (desk.fetch(1)[0].x != 0) refuseUnsorted();
}

void walkOnHost(const Slice& sorted, const Field& field, const Slice& offsets) {
  const u64 elementBytes = sorted.elementBytes();
  const u64 keyOfCellZero = field.keyOf(0);
  std::vector<u32> found;
  found.reserve(offsets.size());
  std::vector<std::byte> block;
  u64 previous = 0;
  for (const Range elements : cutInto(sorted.elements, blockSizeFor(elementBytes))) {
    block.resize(elements.size() * elementBytes);
    sorted.narrowedTo(elements).read(block);
    for (u64 n = 0; n < elements.size(); ++n) {
      const u64 key = field.keyOf(field.load(&block[n * elementBytes]));
      if (key < previous) refuseUnsorted();
      previous = key;
      while (found.size() < offsets.size() && keyOfCellZero + found.size() <= key) {
        found.push_back(static_cast<u32>(elements.begin + n));
      }
    }
  }
  found.resize(offsets.size(), static_cast<u32>(sorted.size()));
  offsets.write(std::as_bytes(std::span(found)));
}

}  // namespace

void cellOffsets(const Slice& sorted, const Field& field, const Slice& offsets) {
  constexpr u64 kMost = std::numeric_limits<u32>::max();
  require(sorted.elements.begin == 0 && sorted.size() <= kMost && field.isInteger(),
          "fewer than 2^32 integers");
  require(offsets.storage != sorted.storage && offsets.elementBytes() == sizeof(u32) &&
              offsets.size() <= kMost,
          "another array, of fewer than 2^32 offsets");
  const std::optional<Part> from = sorted.soleKernelPart();
  const std::optional<Part> to = offsets.soleKernelPart();
  if (from && to && &from->card() == &to->card()) {
    searchOnCard(*from, field, *to);
  } else {
    walkOnHost(sorted, field, offsets);
  }
}

}  // namespace vma::compute

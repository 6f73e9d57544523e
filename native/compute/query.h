#pragma once

#include <memory>

#include "base/error.h"
#include "compute/desk.h"
#include "compute/predicate.h"
#include "compute/slice.h"
#include "engine/operation.h"

namespace vma::compute {

/// The elements of a slice that match a condition, and the field of theirs that matters.
struct Query {
  Slice slice;
  std::shared_ptr<const Predicate> where = std::make_shared<Predicate>();
  std::optional<Field> field;
  Order order;
  /// The operation that asks. Once it has failed, as by an abort, a long query stops early.
  const Operation* operation = nullptr;

  Field valueField() const { return field.value_or(Field{}); }

  void stopIfCancelled() const {
    if (operation != nullptr && operation->hasFailed()) throw Error(Code::Closed, "Cancelled");
  }

  /// The plain loop: `visit(local index, element)` for a part's matches in order, until it returns
  /// false. It reads the host card in place, and any other card block by block.
  template <typename Visit>
  void forEachMatch(const Part& part, Visit visit) const {
    const u64 elementBytes = part.elementBytes();
    std::vector<std::byte> copy;
    for (const Range block : cutInto(part.local, blockSizeFor(elementBytes))) {
      stopIfCancelled();
      for (const Piece& piece : part.narrowedTo(block).pieces()) {
        const std::byte* element = bytesOf(part, piece, copy);
        const u64 first = piece.slabStart + piece.begin;
        for (u64 index = first; index < first + piece.count; ++index, element += elementBytes) {
          if (where->matches(element) && !visit(index, element)) return;
        }
      }
    }
  }

 private:
  static const std::byte* bytesOf(const Part& part, const Piece& piece,
                                  std::vector<std::byte>& copy) {
    const u64 offset = piece.begin * part.elementBytes();
    if (part.isOnHost()) return piece.slab->hostBytes().data() + offset;
    copy.resize(piece.count * part.elementBytes());
    Desk(part.card()).download(*piece.slab, offset, copy);
    return copy.data();
  }
};

}  // namespace vma::compute

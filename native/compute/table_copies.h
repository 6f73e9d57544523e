#pragma once

#include <map>
#include <string>
#include <vector>

#include "compute/scratch.h"
#include "compute/transform.h"

namespace vma::compute {

/// A transform's tables, whole on each of its cards: where they lie already, or else as copies.
class TableCopies : Immovable {
 public:
  /// Plans the copies.
  TableCopies(const std::vector<Table>& tables, std::span<const Part> parts, Scratch& scratch);

  /// The macros that tell transform.cl how many slabs each table has on this card.
  std::string definitionsFor(Card& card) const;
  /// Makes the copies, once the scratch memory is taken.
  void fill() const;
  void appendArguments(Card& card, std::vector<KernelArgument>& arguments) const;

 private:
  struct Placed {
    u64 length = 0;
    u64 elementsPerSlab = 1;
    /// One of the two lists is empty.
    std::span<Buffer* const> resident;
    std::vector<Scratch::Ticket> copies;
  };

  Placed place(const Table& table, Card& card);
  void fillBlock(u64 table, Range block, ConstBytes bytes) const;

  const std::vector<Table>& tables_;
  Scratch& scratch_;
  std::map<Card*, std::vector<Placed>> placed_;
};

}  // namespace vma::compute

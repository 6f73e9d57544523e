#include "compute/table_copies.h"

#include "compute/desk.h"

namespace vma::compute {

TableCopies::TableCopies(const std::vector<Table>& tables, std::span<const Part> parts,
                         Scratch& scratch)
    : tables_(tables), scratch_(scratch) {
  for (const Part& part : parts) {
    const auto [entry, isNew] = placed_.try_emplace(&part.card());
    for (u64 n = 0; isNew && n < tables.size(); ++n) {
      entry->second.push_back(place(tables[n], part.card()));
    }
  }
}

TableCopies::Placed TableCopies::place(const Table& table, Card& card) {
  Placed placed;
  placed.length = table.length();
  if (table.storage != nullptr) {
    const std::optional<Part> part = Slice{table.storage, {0, placed.length}}.soleKernelPart();
    if (part && &part->card() == &card) {
      placed.elementsPerSlab = part->shard->slabs().elementsPerSlab;
      placed.resident = part->shard->slabs().buffers;
      return placed;
    }
  }
  const u64 slabBytes = std::min(kGiB, card.info().maxBufferBytes);
  placed.elementsPerSlab = std::max<u64>(1, slabBytes / table.elementBytes);
  for (const Range slab : cutInto({0, std::max<u64>(placed.length, 1)}, placed.elementsPerSlab)) {
    placed.copies.push_back(scratch_.plan(card, slab.size() * table.elementBytes));
  }
  return placed;
}

std::string TableCopies::definitionsFor(Card& card) const {
  std::string text;
  for (u64 n = 0; n < tables_.size(); ++n) {
    const Placed& placed = placed_.at(&card)[n];
    text += "#define VMA_MORE_SLABS_" + std::to_string(n) + "(each)";
    for (u64 slab = 1; slab < placed.resident.size() + placed.copies.size(); ++slab) {
      text += " each(vma_table" + std::to_string(n) + "_slab" + std::to_string(slab) + ")";
    }
    text += "\n";
  }
  return text;
}

void TableCopies::fill() const {
  std::vector<std::byte> bytes;
  for (u64 n = 0; n < tables_.size(); ++n) {
    const Table& table = tables_[n];
    const auto isResident = [n](const auto& entry) { return entry.second[n].copies.empty(); };
    if (std::ranges::all_of(placed_, isResident)) continue;
    if (table.storage == nullptr) {
      fillBlock(n, {0, table.length()}, table.records);
      continue;
    }
    for (const Range block : cutInto({0, table.length()}, blockSizeFor(table.elementBytes))) {
      bytes.resize(block.size() * table.elementBytes);
      Slice{table.storage, block}.read(bytes);
      fillBlock(n, block, bytes);
    }
  }
}

void TableCopies::fillBlock(u64 table, Range block, ConstBytes bytes) const {
  const u64 elementBytes = tables_[table].elementBytes;
  for (const auto& [card, all] : placed_) {
    const Placed& placed = all[table];
    Desk desk(*card);
    for (u64 index = block.begin; index < block.end && !placed.copies.empty();) {
      const u64 inSlab = index % placed.elementsPerSlab;
      const u64 count = std::min(placed.elementsPerSlab - inSlab, block.end - index);
      desk.upload(scratch_[placed.copies[index / placed.elementsPerSlab]], inSlab * elementBytes,
                  bytes.subspan((index - block.begin) * elementBytes, count * elementBytes));
      index += count;
    }
  }
}

void TableCopies::appendArguments(Card& card, std::vector<KernelArgument>& arguments) const {
  for (const Placed& placed : placed_.at(&card)) {
    arguments.insert(arguments.end(), {byValue(placed.length), byValue(placed.elementsPerSlab)});
    arguments.insert(arguments.end(), placed.resident.begin(), placed.resident.end());
    for (const Scratch::Ticket copy : placed.copies) {
      arguments.emplace_back(&scratch_[copy]);
    }
  }
}

}  // namespace vma::compute

#include "paging/page_transfer.h"

namespace vma {
namespace {

constexpr u64 kLongestBriefCopy = 256 * kKiB;

struct Copy {
  Range bytes;
  std::byte* host = nullptr;
};

/// Pages that are neighbours both on the card and in the cache become one copy.
std::vector<Copy> coalesce(const Storage& storage, const Shard& shard,
                           std::span<const PageMove> moves) {
  std::vector<Copy> copies;
  for (const PageMove& move : moves) {
    const Range bytes = storage.localBytes(shard, storage.geometry().elementsOf(move.page));
    Copy* last = copies.empty() ? nullptr : &copies.back();
    if (last && last->bytes.end == bytes.begin && last->host + last->bytes.size() == move.frame) {
      last->bytes.end = bytes.end;
    } else {
      copies.push_back({bytes, move.frame});
    }
  }
  return copies;
}

template <typename Issue>
OperationPtr planCopies(Lane& lane, std::vector<Copy> copies, Issue issue) {
  const bool brief = copies.size() == 1 && copies.front().bytes.size() <= kLongestBriefCopy;
  auto run = [copies = std::move(copies), issue](Workbench& bench) {
    for (const Copy& copy : copies) {
      issue(bench.stream(), copy);
    }
  };
  auto operation = std::make_shared<Operation>();
  operation->addTask({&lane, std::move(run), brief});
  return operation;
}

}  // namespace

OperationPtr planFetch(const Storage& storage, Shard& shard, std::span<const PageMove> moves) {
  return planCopies(
      shard.card().download(), coalesce(storage, shard, moves),
      [&shard](Stream& stream, const Copy& copy) { shard.read(stream, copy.bytes, copy.host); });
}

OperationPtr planWriteBack(const Storage& storage, Shard& shard, std::span<const PageMove> moves) {
  return planCopies(
      shard.card().upload(), coalesce(storage, shard, moves),
      [&shard](Stream& stream, const Copy& copy) { shard.write(stream, copy.bytes, copy.host); });
}

}  // namespace vma

#include "paging/page_transfer.h"

#include "paging/batch_transfer.h"

namespace vma {
namespace {

constexpr u64 kLongestBriefCopy = 512 * kKiB;
/// The driver takes as long to accept a copy as the link takes to carry 128 KiB, and no miss gets
/// through meanwhile. So many short copies travel as one batch, by way of a kernel.
constexpr u64 kFewestBatchedCopies = 12;
constexpr u64 kLongestBatchedCopy = 64 * kKiB;

struct Copy {
  Range bytes;
  std::byte* host = nullptr;
};

/// Pages that are neighbours both on the card and in the cache become one copy.
std::vector<Copy> coalesce(const Storage& storage, const Shard& shard,
                           std::span<const PageMove> moves, std::byte* frames) {
  std::vector<Copy> copies;
  for (const PageMove& move : moves) {
    const Range bytes = storage.localBytes(shard, storage.geometry().elementsOf(move.page));
    std::byte* host = frames + move.frame * storage.geometry().pageBytes();
    Copy* last = copies.empty() ? nullptr : &copies.back();
    if (last && last->bytes.end == bytes.begin && last->host + last->bytes.size() == host) {
      last->bytes.end = bytes.end;
    } else {
      copies.push_back({bytes, host});
    }
  }
  return copies;
}

Task copyTask(Lane& lane, Shard& shard, Direction direction, std::vector<Copy> copies) {
  const bool brief = copies.size() == 1 && copies.front().bytes.size() <= kLongestBriefCopy;
  auto run = [&shard, direction, copies = std::move(copies)](Workbench& bench) {
    for (const Copy& copy : copies) {
      if (direction == Direction::WriteBack) {
        shard.write(bench.stream(), copy.bytes, copy.host);
      } else if (!shard.tryToRead(copy.bytes, copy.host, WaitingKernel::Start::IfNeeded)) {
        shard.read(bench.stream(), copy.bytes, copy.host);
      }
    }
  };
  return {&lane, std::move(run), brief};
}

Task batchTask(Lane& lane, const Storage& storage, Shard& shard, Direction direction,
               std::span<const PageMove> moves, std::byte* frames) {
  std::vector<u64> pages;
  std::vector<Frame> places;
  for (const PageMove& move : moves) {
    pages.push_back(storage.placement().homeOf(move.page).localPage);
    places.push_back(move.frame);
  }
  // Frames that lie side by side, as CLOCK's victims mostly do, need no staging.
  if (places.back() - places.front() + 1 == places.size()) {
    frames += places.front() * storage.geometry().pageBytes();
    places.clear();
  }
  return {&lane, [=, &shard, pageSize = storage.geometry().pageSize](Workbench& bench) {
            if (direction == Direction::Fetch) {
              gatherPages(bench, shard, pageSize, {pages, places}, frames);
            } else {
              scatterPages(bench, shard, pageSize, {pages, places}, frames);
            }
          }};
}

bool suitsBatch(const Geometry& geometry, const Shard& shard, std::span<const PageMove> moves,
                u64 copies) {
  const auto isWhole = [&](const PageMove& move) {
    return geometry.elementsOf(move.page).size() == geometry.pageSize;
  };
  const bool arePagesWhole = shard.slabLength() % geometry.pageSize == 0 &&
                             std::all_of(moves.begin(), moves.end(), isWhole);
  return copies >= kFewestBatchedCopies && arePagesWhole &&
         moves.size() * geometry.pageBytes() <= copies * kLongestBatchedCopy &&
         shard.card().info().kind != DeviceKind::Host;
}

}  // namespace

OperationPtr planPageMoves(const Storage& storage, Shard& shard, Direction direction,
                           std::span<const PageMove> moves, std::byte* frames) {
  Card& card = shard.card();
  const u64 bytes = moves.size() * storage.geometry().pageBytes();
  Lane& lane = direction == Direction::Fetch ? card.laneToRead(bytes) : card.laneToWrite(bytes);
  std::vector<Copy> copies = coalesce(storage, shard, moves, frames);
  auto operation = std::make_shared<Operation>();
  operation->addTask(suitsBatch(storage.geometry(), shard, moves, copies.size())
                         ? batchTask(lane, storage, shard, direction, moves, frames)
                         : copyTask(lane, shard, direction, std::move(copies)));
  return operation;
}

}  // namespace vma

#include "compute/slice.h"

#include <future>

#include "paging/range_transfer.h"

namespace vma::compute {
namespace {

constexpr u64 kBlockBytes = 16 * kMiB;

bool havePlacementInCommon(Storage& a, Storage& b) {
  if (a.geometry().pageSize != b.geometry().pageSize) return false;
  return std::ranges::equal(a.shards(), b.shards(), [&](const Shard& one, const Shard& other) {
    return &one.card() == &other.card() &&
           std::ranges::equal(a.placement().channelsOf(one.number()),
                              b.placement().channelsOf(other.number()));
  });
}

}  // namespace

u64 Part::globalIndex(u64 localIndex) const {
  const Placement& placement = storage->placement();
  if (placement.holdsAll(shard->number())) return localIndex;
  const u64 pageSize = storage->geometry().pageSize;
  return placement.pageAt(shard->number(), localIndex / pageSize) * pageSize +
         localIndex % pageSize;
}

Piece Part::pieceAt(u64 before) const {
  const Slabs slabs = shard->slabs();
  const u64 index = local.begin + before;
  const u64 begin = index % slabs.elementsPerSlab;
  const u64 count = std::min(slabs.elementsPerSlab - begin, local.end - index);
  return {slabs.buffers[index / slabs.elementsPerSlab], index - begin, static_cast<u32>(begin),
          static_cast<u32>(count), before};
}

std::vector<Piece> Part::pieces() const {
  std::vector<Piece> all;
  for (u64 before = 0; before < local.size(); before += all.back().count) {
    all.push_back(pieceAt(before));
  }
  return all;
}

std::vector<Part> Slice::parts() const {
  std::vector<Part> all;
  for (Shard& shard : storage->shards()) {
    const Range local = storage->localElements(shard, elements);
    if (!local.empty()) all.push_back({storage, &shard, local});
  }
  return all;
}

std::optional<Part> Slice::soleKernelPart() const {
  const std::vector<Part> all = parts();
  if (all.size() != 1 || all[0].isOnHost()) return std::nullopt;
  return all[0];
}

void Slice::read(Bytes target) const {
  planRead(*storage, elements, target.first(size() * elementBytes()))->run();
}

void Slice::write(ConstBytes source) const {
  planWrite(*storage, elements, source.first(size() * elementBytes()))->run();
}

bool lieAlongside(const Slice& a, const Slice& b) {
  const std::vector<Part> aParts = a.parts();
  const std::vector<Part> bParts = b.parts();
  if (aParts.size() == 1 && bParts.size() == 1) return &aParts[0].card() == &bParts[0].card();
  const u64 cycle = a.storage->placement().channelCount() * a.storage->geometry().pageSize;
  return havePlacementInCommon(*a.storage, *b.storage) &&
         a.elements.begin % cycle == b.elements.begin % cycle;
}

std::vector<Range> cutInto(Range range, u64 size) {
  std::vector<Range> cuts;
  for (u64 begin = range.begin; begin < range.end; begin = cuts.back().end) {
    cuts.push_back({begin, begin + std::min(size, range.end - begin)});
  }
  return cuts;
}

u64 blockSizeFor(u64 elementBytes) {
  return std::max<u64>(1, kBlockBytes / elementBytes);
}

// The futures of std::async wait for their threads, also when an exception destroys them.
void inParallel(u64 count, const std::function<void(u64)>& work) {
  std::vector<std::future<void>> others;
  for (u64 n = 1; n < count; ++n) {
    others.push_back(std::async(std::launch::async, std::cref(work), n));
  }
  if (count > 0) work(0);
  for (std::future<void>& other : others) {
    other.get();
  }
}

}  // namespace vma::compute

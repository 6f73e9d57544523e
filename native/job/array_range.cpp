#include "job/array_range.h"

#include "paging/range_transfer.h"

namespace vma::job {
namespace {

constexpr u64 kBlockBytes = 16 * kMiB;

}  // namespace

void ArrayRange::read(Bytes target) const {
  require(target.size() >= size() * elementBytes(), "room for the elements");
  planRead(*storage, elements, target.first(size() * elementBytes()))->run();
}

void ArrayRange::write(ConstBytes source) const {
  require(source.size() >= size() * elementBytes(), "enough elements");
  planWrite(*storage, elements, source.first(size() * elementBytes()))->run();
}

u64 ShardRange::arrayIndexOf(u64 localIndex) const {
  const Placement& placement = storage->placement();
  if (placement.holdsAll(shard->number())) return localIndex;
  const u64 pageSize = storage->geometry().pageSize;
  return placement.pageAt(shard->number(), localIndex / pageSize) * pageSize +
         localIndex % pageSize;
}

std::byte* hostElement(const Shard& shard, u64 localIndex) {
  const Slabs slabs = shard.slabs();
  const Bytes slab = slabs.buffers[localIndex / slabs.elementsPerSlab]->hostBytes();
  return &slab[localIndex % slabs.elementsPerSlab * slabs.elementBytes];
}

std::vector<Range> cutInto(Range range, u64 size) {
  std::vector<Range> cuts;
  for (u64 begin = range.begin; begin < range.end; begin = cuts.back().end) {
    cuts.push_back({begin, begin + std::min(size, range.end - begin)});
  }
  return cuts;
}

u64 blockLengthFor(u64 elementBytes) {
  return std::max<u64>(1, kBlockBytes / elementBytes);
}

}  // namespace vma::job

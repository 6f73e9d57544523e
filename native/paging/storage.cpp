#include "paging/storage.h"

#include "engine/operation.h"

namespace vma {
namespace {

/// Intel's cards cap a buffer at 4 GB, and the storage kernels count a slab's words in 32 bits.
constexpr u64 kLargestSlab = kGiB;

u64 elementsPerSlabOf(const Card& card, const Geometry& geometry) {
  const u64 bytes = std::min(kLargestSlab, card.info().maxBufferBytes);
  const u64 elements = wholeUnitsWithin(bytes, Shard::kSlabPadding) / geometry.elementBytes;
  return wholeUnitsWithin(std::max<u64>(elements, 1), geometry.pageSize);
}

const Geometry& checked(const Geometry& geometry) {
  require(geometry.elementBytes >= 1 && geometry.elementBytes <= 64 * kMiB, "an element's size");
  require(geometry.pageSize >= 1 && geometry.pageSize <= kGiB / geometry.elementBytes,
          "a page's size");
  if (geometry.length > (u64{1} << 62) / geometry.elementBytes) {
    throw Error(Code::OutOfMemory, "The array doesn't fit on its cards: it needs over 2^62 bytes");
  }
  return geometry;
}

}  // namespace

Shard::Shard(u32 number, Card& card, u64 length, const Geometry& geometry)
    : number_(number),
      card_(card),
      length_(length),
      elementBytes_(geometry.elementBytes),
      elementsPerSlab_(elementsPerSlabOf(card, geometry)) {}

void Shard::read(Stream& stream, Range bytes, std::byte* target) {
  forEachSlab(bytes, [&](const Buffer& slab, Range part, u64 before) {
    stream.read(slab, part.begin, target + before, {part.size()});
  });
  bytesFrom += bytes.size();
}

void Shard::write(Stream& stream, Range bytes, const std::byte* source) {
  forEachSlab(bytes, [&](Buffer& slab, Range part, u64 before) {
    stream.write(slab, part.begin, source + before, {part.size()});
  });
  bytesTo += bytes.size();
}

bool Shard::tryToRead(Range bytes, std::byte* target, WaitingKernel::Start start) {
  if (!waitingKernel_) return false;
  const u64 slabBytes = elementsPerSlab_ * elementBytes_;
  const u64 offset = bytes.begin % slabBytes;
  if (offset + bytes.size() > slabBytes) return false;
  if (!waitingKernel_->read(bytes.begin / slabBytes, offset, {target, bytes.size()}, start))
    return false;
  bytesFrom += bytes.size();
  return true;
}

u64 Shard::paddedSize(u64 slab) const {
  const u64 elements = std::min(elementsPerSlab_, length_ - slab * elementsPerSlab_);
  return roundUp(elements * elementBytes_, kSlabPadding);
}

u64 Shard::neededBytes() const {
  if (length_ == 0) return 0;
  const u64 last = slabCount() - 1;
  return last * paddedSize(0) + paddedSize(last);
}

// Zeroing also makes the driver commit each slab now, so that a lack of VRAM shows now.
void Shard::allocate(Stream& stream, Content content) {
  for (u64 slab = 0; slab < slabCount(); ++slab) {
    allocations_.push_back(card_.allocate(paddedSize(slab)));
    buffers_.push_back(allocations_.back().get());
    stream.zero(*buffers_.back(), content == Content::Zeros ? paddedSize(slab) : kSlabPadding);
  }
}

Storage::Storage(const Geometry& geometry, std::span<Card* const> cards,
                 std::span<const u32> channels, Content content, Priority priority)
    : geometry_(checked(geometry)), placement_(channels) {
  require(cards.size() == channels.size(), "a channel count for each card");
  std::vector<Demand> demands;
  for (u32 number = 0; number < cards.size(); ++number) {
    const u64 length = placement_.localRange(number, {0, geometry.length}, geometry.pageSize).end;
    const Shard& shard = shards_.emplace_back(number, *cards[number], length, geometry);
    demands.push_back({cards[number], shard.neededBytes()});
    if (channels[number] > 0) cardsInUse_.push_back(cards[number]);
  }

  const Admission admission(demands, "The array", priority);
  for (Card* card : cardsInUse_) {
    card->open();
  }
  const auto operation = std::make_shared<Operation>();
  for (Shard& shard : shards_) {
    if (shard.length() == 0) continue;
    operation->addTask({&shard.card().upload(),
                        [&](Workbench& bench) { shard.allocate(bench.stream(), content); }});
  }
  operation->run();
}

void Storage::useWaitingKernels() {
  for (Shard& shard : shards_) {
    if (shard.length() == 0 || !shard.card().hasWaitingKernel()) continue;
    shard.waitingKernel_ = shard.card().device()->openWaitingKernel(shard.buffers_);
    if (shard.waitingKernel_) hasWaitingKernels_ = true;
  }
}

}  // namespace vma

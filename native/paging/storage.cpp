#include "paging/storage.h"

#include <bit>

#include "engine/operation.h"

namespace vma {
namespace {

/// Intel's cards cap a buffer at 4 GB, and the storage kernels count a slab's words in 32 bits.
constexpr u64 kLargestSlab = kGiB;
/// Growing a slab takes room for two, so a resizable array's are a small part of their card.
constexpr u64 kResizableSlabsInCard = 64;
constexpr u64 kFewestRoomyBytes = 256 * kKiB;

u64 elementsPerSlabOf(const Card& card, const Geometry& geometry) {
  u64 bytes = std::min(kLargestSlab, card.info().maxBufferBytes);
  if (geometry.firstLength) {
    bytes = std::min(bytes, std::bit_floor(card.info().memoryBytes / kResizableSlabsInCard));
  }
  const u64 elements = wholeUnitsWithin(bytes, Shard::kSlabPadding) / geometry.elementBytes;
  return wholeUnitsWithin(std::max<u64>(elements, 1), geometry.pageSize);
}

const Geometry& checked(const Geometry& geometry) {
  require(geometry.elementBytes >= 1 && geometry.elementBytes <= 64 * kMiB, "an element's size");
  require(geometry.pageSize >= 1 && geometry.pageSize <= kGiB / geometry.elementBytes,
          "a page's size");
  require(geometry.firstLength <= geometry.length, "a first length within the most");
  if (geometry.length > (u64{1} << 62) / geometry.elementBytes) {
    throw Error(Code::OutOfMemory, "The array doesn't fit on its cards: it needs over 2^62 bytes");
  }
  return geometry;
}

}  // namespace

Shard::Shard(u32 number, Card& card, u64 maxCapacity, const Geometry& geometry)
    : number_(number),
      card_(card),
      maxCapacity_(maxCapacity),
      pageSize_(geometry.pageSize),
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
  if (!wantsWaitingKernel_) return false;
  const std::unique_lock lock(waitingMutex_, std::try_to_lock);
  if (!lock || !waitingKernel_ || bytes.end > residentBytes()) return false;
  const u64 slabBytes = elementsPerSlab_ * elementBytes_;
  const u64 offset = bytes.begin % slabBytes;
  if (offset + bytes.size() > slabBytes) return false;
  if (!waitingKernel_->read(bytes.begin / slabBytes, offset, {target, bytes.size()}, start))
    return false;
  bytesFrom += bytes.size();
  return true;
}

u64 Shard::capacityFor(u64 length) const {
  return std::min(roundUp(length, pageSize_), maxCapacity_);
}

u64 Shard::roomyCapacityFor(u64 length) const {
  const u64 doubled = std::max(std::bit_ceil(length), kFewestRoomyBytes / elementBytes_);
  return capacityFor(std::min(doubled, roundUp(length, elementsPerSlab_)));
}

u64 Shard::bytesToResize(u64 from, u64 to) const {
  const u64 slabs = slabCount(to) - slabsKept(from, to);
  if (slabs == 0) return 0;
  return (slabs - 1) * roundUp(bytesIn(0, to), kSlabPadding) +
         roundUp(bytesIn(slabCount(to) - 1, to), kSlabPadding);
}

// Zeroing also makes the driver commit each slab now, so that a lack of VRAM shows now.
void Shard::resize(Stream& stream, u64 capacity, Content content) {
  require(capacity <= maxCapacity_, "a capacity that the shard may have");
  if (capacity == capacity_) return;
  const u64 kept = slabsKept(capacity_, capacity);
  std::vector<Buffer*> buffers = buffers_;
  buffers.resize(kept);
  std::vector<Card::Allocation> added;
  try {
    for (u64 slab = kept; slab < slabCount(capacity); ++slab) {
      const u64 size = roundUp(bytesIn(slab, capacity), kSlabPadding);
      Buffer& buffer = *added.emplace_back(card_.allocate(size));
      buffers.push_back(&buffer);
      stream.zero(buffer, content == Content::Zeros ? size : kSlabPadding);
      if (slab >= buffers_.size()) continue;
      const Range both{0, bytesIn(slab, std::min<u64>(capacity, capacity_))};
      stream.copy(*buffers_[slab], both, buffer, 0);
    }
    stream.finish();
  } catch (...) {
    stream.abandon();
    throw;
  }

  std::unique_ptr<WaitingKernel> waitingKernel = openWaitingKernel(buffers);
  allocations_.reserve(buffers.size());
  const std::lock_guard lock(waitingMutex_);
  waitingKernel_ = std::move(waitingKernel);
  buffers_ = std::move(buffers);
  allocations_.resize(kept);
  std::ranges::move(added, std::back_inserter(allocations_));
  capacity_ = capacity;
}

u64 Shard::bytesIn(u64 slab, u64 capacity) const {
  return std::min(elementsPerSlab_, capacity - slab * elementsPerSlab_) * elementBytes_;
}

u64 Shard::slabsKept(u64 from, u64 to) const {
  return from == to ? slabCount(to) : std::min(from, to) / elementsPerSlab_;
}

std::unique_ptr<WaitingKernel> Shard::openWaitingKernel(std::span<Buffer* const> slabs) const {
  if (!wantsWaitingKernel_ || slabs.empty()) return nullptr;
  return card_.device()->openWaitingKernel(slabs);
}

Storage::Storage(const Geometry& geometry, std::span<Card* const> cards,
                 std::span<const u32> channels, Content content, Priority priority)
    : geometry_(checked(geometry)), placement_(channels) {
  require(cards.size() == channels.size(), "a channel count for each card");
  const Range first{0, geometry.firstLength.value_or(geometry.length)};
  const auto capacityOf = [&](const Shard& shard) {
    return shard.capacityFor(localElements(shard, first).end);
  };
  std::vector<Demand> demands;
  for (u32 number = 0; number < cards.size(); ++number) {
    const u64 most = placement_.localRange(number, {0, geometry.length}, geometry.pageSize).end;
    const Shard& shard = shards_.emplace_back(number, *cards[number], most, geometry);
    demands.push_back({cards[number], shard.bytesToResize(0, capacityOf(shard))});
    if (channels[number] > 0) cardsInUse_.push_back(cards[number]);
  }

  const Admission admission(demands, "The array", priority);
  for (Card* card : cardsInUse_) {
    card->open();
  }
  const auto operation = std::make_shared<Operation>();
  for (Shard& shard : shards_) {
    if (capacityOf(shard) == 0) continue;
    operation->addTask({&shard.card().upload(), [&](Workbench& bench) {
                          shard.resize(bench.stream(), capacityOf(shard), content);
                        }});
  }
  operation->run();
}

void Storage::useWaitingKernels() {
  for (Shard& shard : shards_) {
    if (shard.maxCapacity() == 0 || !shard.card().hasWaitingKernel()) continue;
    shard.wantsWaitingKernel_ = true;
    shard.waitingKernel_ = shard.openWaitingKernel(shard.buffers_);
    if (shard.waitingKernel_ || shard.capacity() == 0) hasWaitingKernels_ = true;
  }
}

u64 Storage::firstIndexPast(const Shard& shard, u64 capacity) const {
  if (capacity == shard.maxCapacity()) return geometry_.length;
  return placement_.pageAt(shard.number(), capacity / geometry_.pageSize) * geometry_.pageSize;
}

}  // namespace vma

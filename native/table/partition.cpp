#include "table/partition.h"

#include <utility>

#include "base/error.h"

namespace vma::table {

static_assert(sizeof(Bucket) == WaitingKernel::kBucketBytes, "waiting.cl reads buckets too");

std::vector<Buffer*> slabsOf(const Shard& rows, const Shard& index) {
  std::vector<Buffer*> slabs;
  for (const Shard* shard : {&rows, &index}) {
    const std::span<Buffer* const> own = shard->slabs().buffers;
    slabs.insert(slabs.end(), own.begin(), own.end());
  }
  return slabs;
}

void Partition::repair(Workbench& bench) {
  if (!isDamaged_) return;
  const std::lock_guard lock(mutex_);
  if (!isDamaged_) return;
  try {
    recoverLength(bench);
    index().forEachSlab({0, index().residentBytes()}, [&](Buffer& slab, Range bytes, u64) {
      bench.stream().zero(slab, bytes.size());
    });
    fillIndex(bench, index());
    bench.finish();
  } catch (...) {
    bench.abandon();
    throw;
  }
  isDamaged_ = false;
}

// The row that comes with a bucket is mostly the one. If not, each is read in a trip of its own.
std::optional<bool> Partition::tryToLookUp(const std::byte* key, Bytes row) {
  constexpr auto kStart = WaitingKernel::Start::IfNeeded;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || !waitingKernel_ || isDamaged_) return std::nullopt;

  Probe probe(format_, key, buckets_);
  bool hasFailed = false;
  bool isFirstMatch = false;
  Bucket bucket{};
  const auto bucketAt = [&](u64 number) -> const Bucket& {
    const u64 perSlab = index().slabLength();
    const WaitingKernel::BucketRead place{rows_.slabs().buffers.size() + number / perSlab,
                                          number % perSlab * sizeof bucket, probe.digest()};
    const Bytes target = std::as_writable_bytes(std::span(&bucket, 1));
    hasFailed = hasFailed || !waitingKernel_->readBucket(place, target, lastRow_, kStart);
    if (hasFailed) bucket = {};
    isFirstMatch = true;
    return bucket;
  };
  const auto isWanted = [&] {
    return std::memcmp(&lastRow_[format_.keyOffset], key, format_.keyBytes) == 0;
  };
  const auto hasKey = [&](u32 number) {
    if (std::exchange(isFirstMatch, false) && isWanted()) return true;
    const u64 perSlab = rows_.slabLength();
    const u64 offset = number % perSlab * format_.rowBytes;
    hasFailed = hasFailed || !waitingKernel_->read(number / perSlab, offset, lastRow_, kStart);
    return isWanted();
  };
  const bool isFound = probe.findRow(bucketAt, hasKey) != kNoRow;
  if (hasFailed) return std::nullopt;
  if (!isFound) std::ranges::fill(lastRow_, std::byte{0});
  std::copy_n(lastRow_.begin(), row.size(), row.begin());
  return isFound;
}

void Partition::lookUpByCopies(Workbench& bench, const Items& keys, u64 position,
                               const Answer& answer) {
  const auto fetch = [&](Shard& shard, u64 element, u64 size) {
    const std::byte* staged = nullptr;
    const auto issue = [&](u64 /*chunk*/, Bytes slot) {
      require(size <= slot.size(), "a row that fits the card's buffers");
      shard.read(bench.stream(), Range{element, element + 1}.times(size), slot.data());
    };
    bench.pipeline(1, issue, [&](u64 /*chunk*/, Bytes slot) { staged = slot.data(); });
    return staged;
  };
  Bucket bucket{};
  const auto bucketAt = [&](u64 number) -> const Bucket& {
    std::memcpy(&bucket, fetch(index(), number, sizeof bucket), sizeof bucket);
    return bucket;
  };
  const std::byte* key = keys.at(position);
  const u64 valueBytes = answer.valueBytes(format_);
  const Bytes value = answer.values.subspan(position * valueBytes, valueBytes);
  const auto hasKey = [&](u32 number) {
    const std::byte* row = fetch(rows_, number, format_.rowBytes);
    if (std::memcmp(row + format_.keyOffset, key, keys.bytes) != 0) return false;
    std::copy_n(row, value.size(), value.begin());
    return true;
  };
  const bool isFound = Probe(format_, key, buckets_).findRow(bucketAt, hasKey) != kNoRow;
  answer.found[position] = std::byte{isFound};
  if (!isFound) std::ranges::fill(value, std::byte{0});
}

bool Partition::useWaitingKernel() {
  wantsWaitingKernel_ = format_.rowBytes <= WaitingKernel::kMostBytes && card().hasWaitingKernel();
  if (wantsWaitingKernel_) lastRow_.resize(format_.rowBytes);
  openWaitingKernel();
  return wantsWaitingKernel_;
}

// No command may be running when the next lookup begins, also after a failure.
template <typename Change>
void Partition::write(Workbench& bench, Change change) {
  repair(bench);
  const std::lock_guard lock(mutex_);
  try {
    change();
  } catch (...) {
    bench.abandon();
    isDamaged_ = true;
    throw;
  }
}

void Partition::put(Workbench& bench, const Items& rows, Selection selection) {
  write(bench, [&] { putRows(bench, rows, selection); });
}

void Partition::add(Workbench& bench, const Items& keys, Selection selection,
                    algorithms::Field field, const Items& deltas) {
  write(bench, [&] { addToRows(bench, keys, selection, field, deltas); });
}

void Partition::remove(Workbench& bench, const Items& keys, Selection selection) {
  write(bench, [&] { removeRows(bench, keys, selection); });
}

std::unique_ptr<Storage> Partition::allocateIndex(u64 buckets) const {
  const std::array cards{&card()};
  const std::array<u32, 1> channels{1};
  return std::make_unique<Storage>(Geometry{buckets, sizeof(Bucket), 1}, cards, channels,
                                   Content::Zeros);
}

template <typename Change>
void Partition::changeSlabs(Change change) {
  const std::lock_guard lock(mutex_);
  waitingKernel_.reset();
  try {
    change();
  } catch (...) {
    openWaitingKernel();
    throw;
  }
  openWaitingKernel();
}

void Partition::replaceIndex(Workbench& bench, std::unique_ptr<Storage> index) {
  repair(bench);
  try {
    fillIndex(bench, index->shards().front());
    bench.finish();
  } catch (...) {
    bench.abandon();
    throw;
  }
  changeSlabs([&] {
    buckets_ = index->geometry().length;
    std::swap(index_, index);
  });
}

void Partition::resizeRows(Workbench& bench, u64 capacity) {
  changeSlabs([&] { rows_.resize(bench.stream(), capacity, Content::Undefined); });
}

void Partition::openWaitingKernel() {
  if (!wantsWaitingKernel_) return;
  try {
    waitingKernel_ = card().device()->openWaitingKernel(slabsOf(rows_, index()));
    if (waitingKernel_) waitingKernel_->describeRows(format_.rowBytes, rows_.slabLength());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): lookups then take the usual way.
  }
}

}  // namespace vma::table

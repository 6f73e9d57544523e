#include "table/partition.h"

#include "base/error.h"

namespace vma::table {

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

std::optional<bool> Partition::tryToLookUp(const std::byte* key, Bytes row,
                                           WaitingKernel::Start start) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || !waitingKernel_ || isDamaged_) return std::nullopt;

  bool hasFailed = false;
  const auto read = [&](const Shard& shard, u64 firstSlab, u64 element, u64 offset, Bytes target) {
    const Slabs slabs = shard.slabs();
    const u64 slab = firstSlab + element / slabs.elementsPerSlab;
    offset += element % slabs.elementsPerSlab * slabs.elementBytes;
    hasFailed = hasFailed || !waitingKernel_->read(slab, offset, target, start);
    if (hasFailed) std::ranges::fill(target, std::byte{0});
  };
  Bucket bucket{};
  const auto bucketAt = [&](u64 number) -> const Bucket& {
    const Bytes target = std::as_writable_bytes(std::span(&bucket, 1));
    read(index(), rows_.slabs().buffers.size(), number, 0, target);
    return bucket;
  };
  std::array<std::byte, kMostKeyBytes> keyAlone;  // NOLINT(*-member-init): `read` fills it.
  const auto hasKey = [&](u32 number) {
    const Bytes target = row.empty() ? Bytes(keyAlone).first(format_.keyBytes) : row;
    const u64 skipped = row.empty() ? format_.keyOffset : 0;
    read(rows_, 0, number, skipped, target);
    return std::memcmp(&target[format_.keyOffset - skipped], key, format_.keyBytes) == 0;
  };
  const bool isFound = Probe(format_, key, buckets_).findRow(bucketAt, hasKey) != kNoRow;
  if (hasFailed) return std::nullopt;
  if (!isFound) std::ranges::fill(row, std::byte{0});
  return isFound;
}

bool Partition::useWaitingKernel() {
  wantsWaitingKernel_ = card().hasWaitingKernel();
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
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): lookups then take the usual way.
  }
}

}  // namespace vma::table

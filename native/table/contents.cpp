#include "table/contents.h"

#include <algorithm>
#include <exception>

#include "job/array_range.h"

namespace vma::table {
namespace {

bool isSet(std::byte flag) {
  return flag != std::byte{0};
}

/// `row` is null where the key has none.
bool isExpected(const Exchange& exchange, u64 position, const std::byte* row) {
  if ((row != nullptr) != exchange.has(position, Exchange::kExpectsRow)) return false;
  if (row == nullptr || exchange.has(position, Exchange::kAnyRow)) return true;
  return std::ranges::all_of(exchange.parts, [&](Range part) {
    const std::byte* expected = exchange.expected.at(position) + part.begin;
    return std::memcmp(row + part.begin, expected, part.size()) == 0;
  });
}

/// Code::OutOfMemory tells the caller that nothing has changed, and so that it may try again. But a
/// driver can run out of memory at any command, when part of a write has landed.
template <typename Write>
void pastRefusal(Write write) {
  try {
    write();
  } catch (...) {
    const Error error = Error::from(std::current_exception());
    if (error.code() != Code::OutOfMemory) throw;
    throw Error(Code::Device, error.what());
  }
}

}  // namespace

Contents::Contents(std::shared_ptr<PagedArray> rows, const RowFormat& format,
                   std::vector<Kernels> kernels)
    : rows_(std::move(rows)), format_(format) {
  require(kernels.size() == rows_->storage().shards().size(), "kernels for each shard");
  for (Shard& shard : rows_->storage().shards()) {
    Partition*& known = byShard_.emplace_back();
    if (placement().channelsOf(shard.number()).empty()) continue;
    Kernels& own = kernels[shard.number()];
    const bool isHost = shard.card().info().kind == DeviceKind::Host;
    require(isHost || !own.empty(), "a program for each card that runs kernels");
    partitions_.push_back(isHost ? makeHostPartition(shard, format_)
                                 : makeCardPartition(shard, format_, std::move(own)));
    known = partitions_.back().get();
  }
  Lengths capacities;
  for (const Shard& shard : rows_->storage().shards()) {
    capacities.push_back(rowsInReach(shard));
  }
  growTo(capacities, 0);
  rows_->extent().resizeThrough([this](Shard& shard, Workbench& bench, u64 capacity) {
    byShard_[shard.number()]->resizeRows(bench, capacity);
  });
}

Contents::~Contents() {
  rows_->extent().resizeThrough(nullptr);
}

Partition& Contents::partitionOf(const std::byte* key) const {
  if (partitions_.size() == 1) return *partitions_.front();
  return *byShard_[shardOfKey(format_, placement(), key)];
}

u64 Contents::size() const {
  u64 size = 0;
  for (const auto& partition : partitions_) {
    size += partition->length();
  }
  return size;
}

u64 Contents::capacityOf(const Partition& partition) const {
  return std::min(partition.capacity(), rowsInReach(partition.rows()));
}

std::vector<u64> Contents::lengths() const {
  Lengths lengths;
  for (const Partition* partition : byShard_) {
    lengths.push_back(partition != nullptr ? partition->length() : 0);
  }
  return lengths;
}

bool Contents::isDamaged() const {
  return std::ranges::any_of(partitions_, &Partition::isDamaged);
}

void Contents::put(const Items& rows) {
  const KeyBatch batch = batchOf(keysOf(rows, format_));
  makeRoomFor(batch);
  putBatch(batch, rows);
}

void Contents::add(const Items& keys, algorithms::Field field, const Items& deltas) {
  const KeyBatch batch = batchOf(keys);
  makeRoomFor(batch);
  preserve(batch, false);
  write(batch, keys.bytes + deltas.bytes, [&](Partition& it, Workbench& bench, Selection own) {
    it.add(bench, keys, own, field, deltas);
  });
}

u64 Contents::remove(const Items& keys) {
  const KeyBatch batch = batchOf(keys);
  if (isDamaged()) lookUp(batch);  // It repairs the cards concerned, and so corrects their lengths.
  const Lengths before = lengths();
  removeBatch(batch);
  u64 removed = 0;
  for (u32 shard = 0; shard < before.size(); ++shard) {
    if (batch.on(shard).count > 0) removed += before[shard] - byShard_[shard]->length();
  }
  return removed;
}

void Contents::exchange(const Exchange& exchange) {
  const Items keys = keysOf(exchange.desired, format_);
  std::vector<u32> compared;
  for (u32 position = 0; position < keys.count; ++position) {
    if (exchange.has(position, Exchange::kCompares)) compared.push_back(position);
  }
  std::vector<std::byte> rows(keys.count * format_.rowBytes);
  const std::vector<std::byte> found = lookUp(batchOf(keys, compared), Answer::Values::Rows, rows);

  std::vector<u32> removed;
  std::vector<u32> set;
  std::vector<u32> kept;
  for (u32 position = 0; position < keys.count; ++position) {
    const std::byte* row =
        isSet(found[position]) ? &rows[position * exchange.desired.bytes] : nullptr;
    if (exchange.has(position, Exchange::kCompares) && !isExpected(exchange, position, row))
      continue;
    if (exchange.has(position, Exchange::kKeeps)) {
      kept.push_back(position);
    } else {
      (exchange.has(position, Exchange::kSets) ? set : removed).push_back(position);
    }
  }
  if (exchange.isWhole && removed.size() + set.size() + kept.size() < keys.count) return;

  const KeyBatch setting = batchOf(keys, set);
  makeRoomFor(setting);
  removeBatch(batchOf(keys, removed));
  pastRefusal([&] { putBatch(setting, exchange.desired); });
  for (const std::vector<u32>* positions : {&removed, &set, &kept}) {
    for (const u32 position : *positions) {
      exchange.taken[position] = std::byte{1};
    }
  }
}

void Contents::repair() {
  const auto operation = std::make_shared<Operation>();
  for (const auto& partition : partitions_) {
    if (!partition->isDamaged()) continue;
    operation->addTask({&partition->card().upload(),
                        [&partition](Workbench& bench) { partition->repair(bench); }});
  }
  operation->run();
}

std::shared_ptr<Snapshot> Contents::takeSnapshot(UndoLog::Room room) {
  repair();
  const Range elements{0, reachOf(lengths())};
  auto snapshot = std::make_shared<Snapshot>(rows_->storage(), elements, std::move(room));
  snapshots_.push_back(snapshot);
  rows_->take(snapshot)->run();
  return snapshot;
}

KeyBatch Contents::batchOf(const Items& keys, std::vector<u32> chosen) const {
  return {format_, placement(), keys, std::move(chosen)};
}

void Contents::putBatch(const KeyBatch& batch, const Items& rows) {
  preserve(batch, false);
  write(batch, rows.bytes,
        [&](Partition& it, Workbench& bench, Selection own) { it.put(bench, rows, own); });
}

void Contents::removeBatch(const KeyBatch& batch) {
  preserve(batch, true);
  write(batch, format_.keyBytes, [&](Partition& it, Workbench& bench, Selection own) {
    it.remove(bench, batch.keys(), own);
  });
}

// The claim waits for snapshots' reads, and for the jobs of queries that no longer have a hold.
void Contents::write(const KeyBatch& batch, u64 itemBytes, const Work& work) {
  if (batch.isEmpty()) return;
  const auto operation = std::make_shared<Operation>();
  for (const auto& partition : partitions_) {
    const Selection own = batch.on(partition->rows().number());
    if (own.count == 0) continue;
    operation->addTask({&partition->card().laneToWrite(own.count * itemBytes),
                        [&, own](Workbench& bench) { work(*partition, bench, own); }});
  }
  rows_->submitPreserved(operation);
  pastRefusal([&] { operation->run(); });
}

std::vector<std::byte> Contents::lookUp(const KeyBatch& batch, Answer::Values kind, Bytes values) {
  std::vector<std::byte> found(batch.keys().count);
  const Answer answer{found, kind, values};
  const auto operation = std::make_shared<Operation>();
  for (const auto& partition : partitions_) {
    const Selection own = batch.on(partition->rows().number());
    if (own.count == 0) continue;
    const u64 bytes = own.count * (format_.keyBytes + answer.valueBytes(format_));
    operation->addTask({&partition->card().laneToWrite(bytes), [&, own](Workbench& bench) {
                          partition->repair(bench);
                          partition->lookUp(bench, batch.keys(), own, answer);
                        }});
  }
  operation->run();
  return found;
}

// New rows go where a snapshot has none, or where a removal has preserved the old ones.
void Contents::preserve(const KeyBatch& batch, bool removes) {
  std::erase_if(snapshots_, [](const auto& snapshot) { return snapshot.expired(); });
  if (snapshots_.empty()) return;
  std::vector<u32> rows(batch.keys().count);
  lookUp(batch, Answer::Values::RowNumbers, std::as_writable_bytes(std::span(rows)));

  std::vector<u64> changed;
  std::vector<u64> vacated;
  for (const auto& partition : partitions_) {
    const Selection own = batch.on(partition->rows().number());
    u64 length = partition->length();
    for (u64 n = 0; n < own.count; ++n) {
      const u32 row = rows[own.positionOf(n)];
      if (row == kNoRow) continue;
      changed.push_back(arrayIndexOf(*partition, row));
      if (removes && length > 0) vacated.push_back(arrayIndexOf(*partition, --length));
    }
  }
  for (const std::span<const u64> indices : {std::span(changed), std::span(vacated)}) {
    if (indices.empty()) continue;
    const auto operation = std::make_shared<Operation>();
    rows_->submit(operation, IndexBatch(rows_->storage(), indices), Access::Write);
    operation->run();
  }
}

u64 Contents::arrayIndexOf(const Partition& partition, u64 row) const {
  return job::ShardRange{&rows_->storage(), &partition.rows(), {}}.arrayIndexOf(row);
}

u64 Contents::reachOf(const Lengths& lengths) const {
  u64 reach = 0;
  for (const auto& partition : partitions_) {
    const u64 length = lengths[partition->rows().number()];
    if (length > 0) reach = std::max(reach, arrayIndexOf(*partition, length - 1) + 1);
  }
  return reach;
}

// A shard may have VRAM past the first element that another lacks. No claim can cover rows there.
u64 Contents::rowsInReach(const Shard& shard) const {
  return rows_->storage().localElements(shard, {0, rows_->extent().capacity()}).end;
}

}  // namespace vma::table

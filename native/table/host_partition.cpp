// A partition on the host card: plain loops, one key after another.
#include "base/error.h"
#include "engine/parallel.h"
#include "job/array_range.h"
#include "table/partition.h"

namespace vma::table {
namespace {

/// Each takes some 100 ns, in cache misses.
constexpr u64 kLookupsWorthACore = 1024;

Bucket& bucketIn(const Shard& index, u64 number) {
  return *reinterpret_cast<Bucket*>(job::hostElement(index, number));
}

void countOverflow(Bucket& bucket, const Probe& probe, int change) {
  std::uint8_t& count = bucket.overflows[probe.counter()];
  if (count != Bucket::kMostOverflows) count = static_cast<std::uint8_t>(count + change);
}

class HostPartition final : public Partition {
 public:
  HostPartition(Shard& rows, const RowFormat& format) : Partition(rows, format) {}

  void lookUp(Workbench& /*bench*/, const Items& keys, Selection selection,
              const Answer& answer) override {
    const u64 valueBytes = answer.valueBytes(format());
    parallelFor(selection.count, kLookupsWorthACore, [&](Range piece) {
      for (u64 n = piece.begin; n < piece.end; ++n) {
        const u64 position = selection.positionOf(n);
        const u32 row = find(keys.at(position));
        answer.found[position] = std::byte{row != kNoRow};
        if (answer.kind == Answer::Values::None) continue;
        std::byte* value = &answer.values[position * valueBytes];
        if (answer.kind == Answer::Values::RowNumbers) {
          std::memcpy(value, &row, valueBytes);
        } else if (row != kNoRow) {
          std::memcpy(value, rowAt(row), valueBytes);
        } else {
          std::memset(value, 0, valueBytes);
        }
      }
    });
  }

 private:
  void putRows(Workbench& /*bench*/, const Items& rows, Selection selection) override {
    for (u64 n = 0; n < selection.count; ++n) {
      const std::byte* row = rows.at(selection.positionOf(n));
      std::memcpy(findOrAppend(row + format().keyOffset), row, rows.bytes);
    }
  }

  void addToRows(Workbench& /*bench*/, const Items& keys, Selection selection,
                 algorithms::Field field, const Items& deltas) override {
    for (u64 n = 0; n < selection.count; ++n) {
      const u64 position = selection.positionOf(n);
      u64 delta = 0;
      std::memcpy(&delta, deltas.at(position), deltas.bytes);
      std::byte* row = findOrAppend(keys.at(position));
      field.store(row, field.load(row) + delta);
    }
  }

  void removeRows(Workbench& /*bench*/, const Items& keys, Selection selection) override {
    for (u64 n = 0; n < selection.count; ++n) {
      const u32 row = find(keys.at(selection.positionOf(n)));
      if (row == kNoRow) continue;
      const auto last = static_cast<u32>(length() - 1);
      changeEntry(row, kNoRow);
      if (row != last) {
        changeEntry(last, row);
        std::memcpy(rowAt(row), rowAt(last), format().rowBytes);
      }
      setLength(last);
    }
  }

  void fillIndex(Workbench& /*bench*/, const Shard& index) override {
    for (u32 row = 0; row < length(); ++row) {
      enter(index, row);
    }
  }

  std::byte* rowAt(u64 row) const { return job::hostElement(rows(), row); }
  std::byte* keyOfRow(u64 row) const { return rowAt(row) + format().keyOffset; }

  u32 find(const std::byte* key) const {
    return Probe(format(), key, buckets())
        .findRow([&](u64 number) -> const Bucket& { return bucketIn(index(), number); },
                 [&](u32 row) { return std::memcmp(keyOfRow(row), key, format().keyBytes) == 0; });
  }

  /// A new row is zeros but for its key.
  std::byte* findOrAppend(const std::byte* key) {
    if (const u32 row = find(key); row != kNoRow) return rowAt(row);
    require(length() < capacity(), "keys that stay as they are during the call");
    const auto row = static_cast<u32>(length());
    std::memset(rowAt(row), 0, format().rowBytes);
    std::memcpy(keyOfRow(row), key, format().keyBytes);
    enter(index(), row);
    setLength(row + 1);
    return rowAt(row);
  }

  void enter(const Shard& index, u32 row) const {
    Probe probe(format(), keyOfRow(row), index.capacity());
    do {
      Bucket& bucket = bucketIn(index, probe.bucket());
      const u64 slot = std::ranges::find(bucket.entries, 0U) - bucket.entries.begin();
      if (slot < Bucket::kSlots) {
        bucket.entries[slot] = row + 1;
        bucket.digests[slot] = probe.digest();
        return;
      }
      countOverflow(bucket, probe, 1);
    } while (probe.advance());
  }

  /// Makes the entry of a row lead to another one, or with `kNoRow`, removes it.
  void changeEntry(u32 row, u32 successor) const {
    Probe probe(format(), keyOfRow(row), buckets());
    do {
      Bucket& bucket = bucketIn(index(), probe.bucket());
      const u64 slot = std::ranges::find(bucket.entries, row + 1) - bucket.entries.begin();
      if (slot < Bucket::kSlots) {
        bucket.entries[slot] = successor + 1;
        if (successor == kNoRow) bucket.digests[slot] = 0;
        return;
      }
      if (successor == kNoRow) countOverflow(bucket, probe, -1);
    } while (probe.advance());
  }
};

}  // namespace

std::unique_ptr<Partition> makeHostPartition(Shard& rows, const RowFormat& format) {
  return std::make_unique<HostPartition>(rows, format);
}

}  // namespace vma::table

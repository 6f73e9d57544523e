#pragma once

#include <memory>
#include <vector>

#include "paging/paged_array.h"
#include "table/partition.h"

namespace vma::table {

/// Gives each key a row or takes it away, where its row is still as it was found. No key comes
/// twice.
struct Exchange {
  /// Bits of `steps`. One that neither sets nor keeps removes. lib/table/exchange.ts has the same.
  enum Step : std::uint8_t { kSets = 1, kCompares = 2, kExpectsRow = 4, kKeeps = 8, kAnyRow = 16 };

  ConstBytes steps;
  Items expected;
  /// Each has its key, also where the step is a removal.
  Items desired;
  /// The bytes of a row that are compared.
  std::vector<Range> parts;
  /// No step is taken unless all can be.
  bool isWhole = false;
  /// One byte for each key, which becomes 1 when its step has been taken.
  Bytes taken;

  bool has(u64 position, Step bit) const {
    return (std::to_integer<int>(steps[position]) & bit) != 0;
  }
};

/// A table's rows and indexes on all its cards.
///
/// The methods that change them block, and drive the cards' other lanes. `Table` calls them from
/// one task at a time. Room is made on every card before anything is written on any.
class Contents : Immovable {
 public:
  /// `rows` is resizable, and nothing else writes to it. `kernels` has an entry for each shard.
  Contents(std::shared_ptr<PagedArray> rows, const RowFormat& format, std::vector<Kernels> kernels);
  ~Contents();

  const RowFormat& format() const { return format_; }
  const Placement& placement() const { return rows_->storage().placement(); }
  /// One for each shard that has channels.
  std::span<const std::unique_ptr<Partition>> partitions() const { return partitions_; }
  Partition& partitionOf(const std::byte* key) const;
  KeyBatch batchOf(const Items& keys) const { return {format_, placement(), keys}; }
  u64 size() const;
  /// The rows that it can hold before anything has to grow.
  u64 capacityOf(const Partition& partition) const;
  /// For each shard.
  std::vector<u64> lengths() const;
  bool isDamaged() const;

  void put(const Items& rows);
  void add(const Items& keys, algorithms::Field field, const Items& deltas);
  /// Returns how many rows it removed.
  u64 remove(const Items& keys);
  void exchange(const Exchange& exchange);
  /// Makes room for so many rows more, of keys that are not known yet.
  void reserve(u64 count);
  void repair();
  /// Of the rows' array, as far as any shard has rows.
  std::shared_ptr<Snapshot> takeSnapshot(UndoLog::Room room);

 private:
  using Lengths = std::vector<u64>;
  using Work = std::function<void(Partition&, Workbench&, Selection)>;

  KeyBatch batchOf(const Items& keys, std::vector<u32> chosen) const;
  /// There must be room.
  void putBatch(const KeyBatch& batch, const Items& rows);
  void removeBatch(const KeyBatch& batch);
  void write(const KeyBatch& batch, u64 itemBytes, const Work& work);
  /// Returns the answer's `found`.
  std::vector<std::byte> lookUp(const KeyBatch& batch, Answer::Values kind = Answer::Values::None,
                                Bytes values = {});
  void preserve(const KeyBatch& batch, bool removes);
  u64 arrayIndexOf(const Partition& partition, u64 row) const;
  u64 reachOf(const Lengths& lengths) const;
  u64 rowsInReach(const Shard& shard) const;

  // These are in growth.cpp.
  void makeRoomFor(const KeyBatch& batch);
  void growTo(const Lengths& lengths);
  void growTo(const Lengths& lengths, u64 indexSixteenths);

  const std::shared_ptr<PagedArray> rows_;
  const RowFormat format_;
  std::vector<std::unique_ptr<Partition>> partitions_;
  /// Null where a shard has no channels.
  std::vector<Partition*> byShard_;
  std::vector<std::weak_ptr<Snapshot>> snapshots_;
};

}  // namespace vma::table

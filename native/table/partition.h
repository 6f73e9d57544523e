#pragma once

#include <atomic>
#include <memory>

#include "algorithms/field.h"
#include "paging/storage.h"
#include "table/fair_mutex.h"
#include "table/key_batch.h"

namespace vma::table {

/// What a lookup fills in, for each position of its batch.
struct Answer {
  /// Of a missing key, the row is zeros, and the number is `kNoRow`.
  enum class Values { None, Rows, RowNumbers };

  /// 1 or 0.
  Bytes found;
  Values kind = Values::None;
  Bytes values = {};

  u64 valueBytes(const RowFormat& format) const {
    if (kind == Values::None) return 0;
    return kind == Values::Rows ? format.rowBytes : sizeof(u32);
  }
};

/// A build of lib/table/kernels/ for one card.
struct Build {
  std::shared_ptr<Program> program;
  u64 groupSize = 1;
  /// That each kernel takes as arguments, for rows and index together.
  u64 slabs = 0;
};

/// Ascending by their slabs, each of which makes a launch slower. The host card has none.
using Kernels = std::vector<Build>;

/// One card's part of a table: its rows, which lie densely at the start of a shard, and their
/// index. The methods that take a workbench run in a task on that card, and are done when they
/// return.
///
/// The rows are the truth. Whatever fails in a write, they stay whole and distinct, and the index
/// is made again from them before its next use.
class Partition : Immovable {
 public:
  virtual ~Partition() = default;

  Shard& rows() const { return rows_; }
  Card& card() const { return rows_.card(); }
  u64 length() const { return length_; }
  u64 buckets() const { return buckets_; }
  /// The rows that its VRAM and its index have room for.
  u64 capacity() const { return std::min(rows_.capacity(), rowsWithin(buckets_)); }
  u64 residentBytes() const { return rows_.residentBytes() + buckets_ * sizeof(Bucket); }

  /// A lookup holds this, unless its claim keeps all writes away. Writes take it by themselves.
  FairMutex& mutex() { return mutex_; }
  /// A write has failed, so `length` and the index may be wrong.
  bool isDamaged() const { return isDamaged_; }
  void repair(Workbench& bench);

  virtual void lookUp(Workbench& bench, const Items& keys, Selection selection,
                      const Answer& answer) = 0;
  /// Through a waiting kernel. Nothing if there is none, or if it can't answer now. With an empty
  /// `row`, it only says whether there is one.
  std::optional<bool> tryToLookUp(const std::byte* key, Bytes row);
  /// Says whether the card has such a kernel.
  bool useWaitingKernel();

  /// These two need room for their new keys.
  void put(Workbench& bench, const Items& rows, Selection selection);
  void add(Workbench& bench, const Items& keys, Selection selection, algorithms::Field field,
           const Items& deltas);
  void remove(Workbench& bench, const Items& keys, Selection selection);

  /// Empty, and not yet in use. Not for a task on the card's lanes.
  std::unique_ptr<Storage> allocateIndex(u64 buckets) const;
  /// Throws Code::OutOfMemory unless one launch can reach all of these.
  virtual void checkReach(u64 /*rowCapacity*/, Storage* /*newIndex*/) {}
  /// Enters all rows, while lookups go on using the old index, and then puts it in that one's
  /// place.
  void replaceIndex(Workbench& bench, std::unique_ptr<Storage> index);
  void resizeRows(Workbench& bench, u64 capacity);

 protected:
  Partition(Shard& rows, const RowFormat& format) : rows_(rows), format_(format) {}

  const RowFormat& format() const { return format_; }
  Shard& index() const { return index_->shards().front(); }
  void setLength(u64 length) { length_ = length; }

  /// For one key. Its two copies take no longer than a launch, and wait for no other kernel.
  void lookUpByCopies(Workbench& bench, const Items& keys, u64 position, const Answer& answer);

  virtual void putRows(Workbench& bench, const Items& rows, Selection selection) = 0;
  virtual void addToRows(Workbench& bench, const Items& keys, Selection selection,
                         algorithms::Field field, const Items& deltas) = 0;
  virtual void removeRows(Workbench& bench, const Items& keys, Selection selection) = 0;
  /// Enters all rows in an index that is empty.
  virtual void fillIndex(Workbench& bench, const Shard& index) = 0;
  /// Sets the length to what it is on the card.
  virtual void recoverLength(Workbench& /*bench*/) {}

 private:
  template <typename Change>
  void write(Workbench& bench, Change change);
  template <typename Change>
  void changeSlabs(Change change);
  void openWaitingKernel();

  Shard& rows_;
  const RowFormat format_;
  std::unique_ptr<Storage> index_;
  std::atomic<u64> buckets_ = 0;
  std::atomic<u64> length_ = 0;
  std::atomic<bool> isDamaged_ = false;
  FairMutex mutex_;
  bool wantsWaitingKernel_ = false;
  /// What the waiting kernel has read.
  std::vector<std::byte> lastRow_;
  /// Last, so that it ends before the index does. Its slabs are the rows', and then the index's.
  std::unique_ptr<WaitingKernel> waitingKernel_;
};

std::unique_ptr<Partition> makeCardPartition(Shard& rows, const RowFormat& format, Kernels kernels);
std::unique_ptr<Partition> makeHostPartition(Shard& rows, const RowFormat& format);

/// The rows' slabs, and then the index's.
std::vector<Buffer*> slabsOf(const Shard& rows, const Shard& index);

}  // namespace vma::table

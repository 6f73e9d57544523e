#pragma once

#include <napi.h>

#include <map>
#include <memory>
#include <optional>

#include "addon/environment.h"
#include "paging/paged_array.h"

namespace vma::table {
class Table;
}

namespace vma::addon {

/// One JavaScript object's share in an array. The array ends with its last attachment, and each
/// attachment keeps the cache's memory alive, so it doesn't matter which thread goes first.
class Attachment : Immovable {
 public:
  static constexpr napi_type_tag kTag{0x766d612d61747461, 0x6368a1c94be27d05};

  /// Throws Code::Closed if it is closed.
  static Attachment& from(Napi::Value handle);

  /// `frames` and `table` are the typed arrays over the array's `CacheMemory`.
  Attachment(std::shared_ptr<PagedArray> array, bool isShared, Napi::Value frames,
             Napi::Value table);
  ~Attachment() { close(); }

  PagedArray& array() const { return *array_; }
  const std::shared_ptr<PagedArray>& sharedArray() const { return array_; }
  /// The table whose rows the array holds. It ends with its last attachment, just before they do.
  table::Table& table() const {
    require(table_ != nullptr, "the rows of a table");
    return *table_;
  }
  std::weak_ptr<table::Table> weakTable() const { return table_; }
  void setTable(std::shared_ptr<table::Table> table) { table_ = std::move(table); }
  bool isShared() const { return isShared_; }
  Effect effectOf(Access access) const;
  /// Room for one element after the frames, for an access that could get no frame.
  Bytes spill() const { return frames_.last(array_->storage().geometry().elementBytes); }
  u64 spillOffset() const { return frames_.size() - spill().size(); }

  /// Tells the garbage collector how much VRAM the array has now.
  void notePressure();

  /// A thread may be terminated between any two calls. So an append's new length is only noted at
  /// first, and counts from the call that writes the new elements.
  void noteNewLength(std::optional<u64> length) { newLength_ = length; }
  void beginWrite() {
    if (newLength_) array_->extent().setLength(*newLength_);
  }

  /// Counts an access that came to native code. It may be a hit that the hints failed to find.
  void countLookup(bool missed) { countLookups(missed ? 0 : 1, missed ? 1 : 0); }
  void countLookups(u64 hits, u64 misses) {
    environment_->lookups.hits += hits;
    environment_->lookups.misses += misses;
    hits_ += hits;
  }
  u64 hits() const { return hits_; }

  /// An attachment's snapshots end with it, so that a terminated thread leaves none behind.
  /// JavaScript knows them by numbers of its own choosing.
  void addSnapshot(u64 number, std::shared_ptr<Snapshot> snapshot);
  Snapshot& snapshot(u64 number) const;
  void endSnapshot(u64 number);
  void endSnapshots();

  /// The one way out, for `close()`, the garbage collector and the end of the thread.
  void close();

 private:
  std::shared_ptr<Environment> environment_;
  Napi::Reference<Napi::Value> framesReference_;
  Napi::Reference<Napi::Value> tableReference_;
  Bytes frames_;
  std::optional<MemoryPressure> pressure_;
  u64 pressureBytes_ = 0;
  std::shared_ptr<PagedArray> array_;
  std::shared_ptr<table::Table> table_;
  const bool isShared_;
  std::map<u64, std::shared_ptr<Snapshot>> snapshots_;
  u64 hits_ = 0;
  std::optional<u64> newLength_;
};

}  // namespace vma::addon

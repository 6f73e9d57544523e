#pragma once

#include <napi.h>

#include <memory>
#include <optional>

#include "addon/environment.h"
#include "paging/paged_array.h"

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
  bool isShared() const { return isShared_; }
  Effect effectOf(Access access) const;
  /// Room for one element after the frames, for an access that could get no frame.
  Bytes spill() const { return frames_.last(array_->storage().geometry().elementBytes); }
  u64 spillOffset() const { return frames_.size() - spill().size(); }

  /// Counts an access that came to native code. It may be a hit that the hints failed to find.
  void countLookup(bool missed) {
    ++(missed ? environment_->lookups.misses : environment_->lookups.hits);
    if (!missed) ++hits_;
  }
  u64 hits() const { return hits_; }

  /// An attachment's holds end with it, so that a terminated thread leaves none behind.
  void addHold();
  void removeHold();

  /// The one way out, for `close()`, the garbage collector and the end of the thread.
  void close();

 private:
  std::shared_ptr<Environment> environment_;
  Napi::Reference<Napi::Value> framesReference_;
  Napi::Reference<Napi::Value> tableReference_;
  Bytes frames_;
  std::optional<MemoryPressure> pressure_;
  std::shared_ptr<PagedArray> array_;
  const bool isShared_;
  u64 holds_ = 0;
  u64 hits_ = 0;
};

/// Exports the functions that make, share, describe and close arrays.
void registerLifetime(Napi::Object exports);

}  // namespace vma::addon

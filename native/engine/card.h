#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "device/device.h"
#include "engine/contention.h"
#include "engine/lane.h"
#include "engine/spare_buffers.h"

namespace vma {

/// A device with its engines and its memory budget. All arrays of the process share it, and it
/// lives as long as the process.
class Card : Immovable {
 public:
  /// Gives a buffer's bytes back to the card's budget. No command may be using the buffer.
  struct Refund {
    Card* card = nullptr;
    void operator()(Buffer* buffer) const;
  };
  using Allocation = std::unique_ptr<Buffer, Refund>;

  Card(std::string id, std::shared_ptr<Device> device);

  const std::string& id() const { return id_; }
  const DeviceInfo& info() const { return device_->info(); }
  const std::shared_ptr<Device>& device() const { return device_; }

  /// A call that moves at most this many bytes, in some 100 µs, is short work.
  static constexpr u64 kMostShortBytes = 4 * kMiB;

  /// Short reads and writes, which are kept apart from long ones.
  Lane& lookup() { return lookup_; }
  Lane& store() { return store_; }
  /// Long ones.
  Lane& download() { return download_; }
  Lane& upload() { return upload_; }
  Lane& laneToRead(u64 bytes) { return bytes <= kMostShortBytes ? lookup_ : download_; }
  Lane& laneToWrite(u64 bytes) { return bytes <= kMostShortBytes ? store_ : upload_; }
  /// Jobs.
  Lane& compute() { return compute_; }
  /// Builds programs, which takes up to seconds, and so holds up neither copies nor jobs.
  Lane& compiler() { return compiler_; }
  /// For tasks that only drive the four lanes for reads and writes, and wait for those. That may
  /// take long, so each holder gets a lane of its own, up to a number. It may be used before
  /// `open`.
  std::shared_ptr<Lane> leaseBackgroundLane() { return lease(background_); }
  /// The same for a table's writes, which may also wait for the background lanes.
  std::shared_ptr<Lane> leaseTableLane() { return lease(forTables_); }
  Contention& contention() { return contention_; }

  /// Comes before any use of the other lanes. The first call checks the kernels that every array
  /// needs, and throws Code::Unsupported if the driver gets them wrong.
  void open();
  /// After `open`: how those kernels had to be built.
  Optimizer storageOptimizer() const { return policy_.optimizer; }
  /// Whether lookups can be served by a waiting kernel. The first call builds and tests one.
  bool hasWaitingKernel();

  /// What the driver may still be asked for: the lower of our own count and the driver's, less some
  /// headroom.
  u64 unusedBytes();
  /// What arrays may still take, which includes the spare buffers.
  u64 freeBytes() { return unusedBytes() + spares_.bytes(); }
  SpareBuffers& spares() { return spares_; }
  u64 allocatedBytes() const { return allocated_; }
  /// Counts the buffer, and checks nothing: see `Admission`. It may be a little larger than `size`.
  Allocation allocate(u64 size);

 private:
  struct LanePool {
    std::mutex mutex;
    std::deque<Lane> lanes;
    /// Each one's use count tells how many hold its lane.
    std::vector<std::shared_ptr<Lane>> leases;
  };

  std::shared_ptr<Lane> lease(LanePool& pool);

  const std::string id_;
  const std::shared_ptr<Device> device_;
  std::atomic<u64> allocated_ = 0;
  SpareBuffers spares_;
  std::mutex openMutex_;
  bool isOpen_ = false;
  StoragePolicy policy_;
  std::mutex waitingMutex_;
  std::optional<bool> hasWaitingKernel_;
  Contention contention_;
  Lane lookup_;
  Lane store_;
  Lane download_;
  Lane upload_;
  Lane compute_;
  Lane compiler_;
  LanePool background_;
  LanePool forTables_;
};

}  // namespace vma

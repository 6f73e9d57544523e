#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "device/device.h"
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

  /// Copies to the host, and gathers.
  Lane& download() { return download_; }
  /// Copies to the card, scatters and fills.
  Lane& upload() { return upload_; }
  /// Jobs.
  Lane& compute() { return compute_; }
  /// Builds programs, which takes up to seconds, and so holds up neither copies nor jobs.
  Lane& compiler() { return compiler_; }

  /// Comes before any use of the lanes. The first call checks the kernels that every array needs,
  /// and throws Code::Unsupported if the driver gets them wrong.
  void open();
  /// After `open`: how those kernels had to be built.
  Optimizer storageOptimizer() const { return optimizer_; }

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
  const std::string id_;
  const std::shared_ptr<Device> device_;
  std::atomic<u64> allocated_ = 0;
  SpareBuffers spares_;
  std::mutex openMutex_;
  bool isOpen_ = false;
  Optimizer optimizer_ = Optimizer::On;
  Lane download_;
  Lane upload_;
  Lane compute_;
  Lane compiler_;
};

}  // namespace vma

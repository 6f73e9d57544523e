// A device that stands in front of a real one: smaller, slower, wrong, or failing on cue.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>

#include "base/error.h"
#include "device/device.h"

namespace vma::test {

/// A value of 0 leaves the real device's.
struct Rigging {
  std::string name;
  u64 memoryBytes = 0;
  u64 maxBufferBytes = 0;
  /// Of each direction of a simulated link.
  u64 bytesPerSecond = 0;
  u64 latencyMicros = 0;
  /// The largest work-group of each kernel, which is less than the device itself claims.
  u64 kernelGroupSize = 0;
  u64 localMemoryBytes = 0;
  u64 maxParameterBytes = 0;
  bool lacksDoubles = false;
  /// It passes for a card with memory of its own.
  bool hasVram = false;
  bool lacksMappedMemory = false;
  /// It claims to suit waiting kernels. PoCL can run one, as long as no other kernel runs.
  bool waits = false;
  /// How long each launch of a job takes at least, and each gather or scatter.
  u64 launchMicros = 0;
  u64 batchMicros = 0;
};

/// A fault of the compiler. It turns the text `right` of a program into `wrong`. With no text, it
/// leaves out the storage kernel `fill`.
struct Miscompilation {
  std::string right;
  std::string wrong;
  bool alsoUnoptimized = false;
};

class RiggedDevice final : public Device {
 public:
  using Clock = std::chrono::steady_clock;

  /// When a command's failure shows: drivers report some at once, and others at the wait.
  /// NVIDIA's reports a lack of memory at any command.
  enum class Timing { AtOnce, AtOnceAsLackOfMemory, AtTheWait };

  /// A count of failures that stands for a lost card.
  static constexpr u64 kForGood = u64{1} << 50;

  RiggedDevice(std::shared_ptr<Device> real, Rigging rigging);

  /// Lets `spared` calls pass, and fails the `count` after them. A failed command has no effect.
  void fail(u64 spared, u64 count, Timing timing);
  /// Concerns the programs and streams that are made from now on.
  void miscompile(Miscompilation fault);
  /// Calls that can fail, and how many of them did.
  u64 calls() const { return calls_; }
  u64 failures() const { return failures_; }
  u64 launches() const { return launches_; }
  /// Gathers and scatters.
  u64 batches() const { return batches_; }
  u64 rehearsals() const { return rehearsals_; }
  u64 livePins() const { return livePins_; }

  const DeviceInfo& info() const override { return info_; }
  std::optional<u64> reportedFreeBytes() override;
  std::unique_ptr<Buffer> allocate(u64 size) override;
  std::unique_ptr<Buffer> allocateMapped(u64 size) override;
  std::unique_ptr<WaitingKernel> openWaitingKernel(std::span<Buffer* const> slabs) override;
  std::unique_ptr<Pin> pin(Bytes memory) override;
  std::unique_ptr<Stream> openStream(StreamRole role, Optimizer optimizer) override;
  void rehearseCompile(const std::string& source, Optimizer optimizer) override {
    ++rehearsals_;
    real_->rehearseCompile(source, optimizer);
  }
  std::shared_ptr<Program> compile(const std::string& source, Optimizer optimizer) override;

 private:
  class RiggedStream;
  class RiggedProgram;
  class CountedPin;

  /// Counts a call.
  bool shouldFail();
  Code allocationFailure();
  std::optional<Miscompilation> faultWith(Optimizer optimizer);
  /// When a copy that is issued now will have crossed the link.
  Clock::time_point cross(Clock::time_point& linkFreeAt, u64 bytes);

  const std::shared_ptr<Device> real_;
  const Rigging rigging_;
  DeviceInfo info_;
  std::atomic<u64> calls_ = 0;
  std::atomic<u64> failures_ = 0;
  std::atomic<u64> launches_ = 0;
  std::atomic<u64> batches_ = 0;
  std::atomic<u64> rehearsals_ = 0;
  std::atomic<u64> livePins_ = 0;
  std::atomic<Timing> timing_ = Timing::AtOnce;
  std::mutex mutex_;
  Range failing_;
  std::optional<Miscompilation> miscompilation_;
  Clock::time_point downloadFreeAt_;
  Clock::time_point uploadFreeAt_;
};

}  // namespace vma::test

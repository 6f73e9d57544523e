#include "rigged_device.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "base/error.h"

namespace vma::test {
namespace {

[[noreturn]] void throwInjected(Code code = Code::Device) {
  throw Error(code, "An injected failure");
}

}  // namespace

class RiggedDevice::CountedPin final : public Pin {
 public:
  CountedPin(std::unique_ptr<Pin> real, std::atomic<u64>& count)
      : real_(std::move(real)), count_(count) {
    ++count_;
  }
  ~CountedPin() override { --count_; }

 private:
  std::unique_ptr<Pin> real_;
  std::atomic<u64>& count_;
};

class RiggedDevice::RiggedProgram final : public Program {
 public:
  RiggedProgram(std::shared_ptr<Program> real, u64 groupSize)
      : real_(std::move(real)), limits_(real_->limits()) {
    if (groupSize > 0) limits_.groupSize = std::min(limits_.groupSize, groupSize);
  }

  KernelLimits limits() const override { return limits_; }
  Program& real() const { return *real_; }

 private:
  std::shared_ptr<Program> real_;
  KernelLimits limits_;
};

class RiggedDevice::RiggedStream final : public Stream {
 public:
  RiggedStream(RiggedDevice& device, std::unique_ptr<Stream> real, bool skipsFills)
      : device_(device), real_(std::move(real)), skipsFills_(skipsFills) {}

  void read(const Buffer& source, u64 offset, std::byte* target, const Rows& rows) override {
    if (!mayIssue()) return;
    delayUntil(device_.cross(device_.downloadFreeAt_, rows.bytes * rows.count));
    real_->read(source, offset, target, rows);
  }

  void write(Buffer& target, u64 offset, const std::byte* source, const Rows& rows) override {
    if (!mayIssue()) return;
    delayUntil(device_.cross(device_.uploadFreeAt_, rows.bytes * rows.count));
    real_->write(target, offset, source, rows);
  }

  void copy(const Buffer& source, Range bytes, Buffer& target, u64 offset) override {
    if (mayIssue()) real_->copy(source, bytes, target, offset);
  }

  void fill(Buffer& target, Range bytes, const Buffer& pattern, u64 patternBytes) override {
    if (mayIssue() && !skipsFills_) real_->fill(target, bytes, pattern, patternBytes);
  }

  void zero(Buffer& target, u64 size) override {
    if (mayIssue()) real_->zero(target, size);
  }

  void gather(const Slabs& source, const DeviceBatch& batch) override {
    noteBatch(device_.downloadFreeAt_, source, batch);
    if (mayIssue()) real_->gather(source, batch);
  }

  void scatter(const Slabs& target, const DeviceBatch& batch, Buffer& workspace) override {
    noteBatch(device_.uploadFreeAt_, target, batch);
    if (mayIssue()) real_->scatter(target, batch, workspace);
  }

  void launch(Program& program, const std::string& kernel,
              std::span<const KernelArgument> arguments, Grid grid) override {
    u64 parameterBytes = 0;
    for (const KernelArgument& argument : arguments) {
      const auto* value = std::get_if<ConstBytes>(&argument);
      parameterBytes += value != nullptr ? value->size() : sizeof(u64);
    }
    const u64 mostItems = device_.rigging_.kernelGroupSize;
    if ((mostItems > 0 && grid.groupSize > mostItems) ||
        program.limits().localBytes > device_.info_.localMemoryBytes ||
        parameterBytes > device_.info_.maxParameterBytes) {
      throw Error(Code::Device, "The kernel " + kernel + " exceeds the card's limits");
    }
    Program& real = static_cast<RiggedProgram&>(program).real();
    ++device_.launches_;
    // Before the work, so that whatever wrongly overtakes it has the time to.
    std::this_thread::sleep_for(std::chrono::microseconds(device_.rigging_.launchMicros));
    if (mayIssue()) real_->launch(real, kernel, arguments, grid);
  }

  Mark mark() override { return real_->mark(); }

  void wait(Mark mark) override {
    if (std::exchange(hasFailed_, false)) {
      real_->abandon();
      throwInjected();
    }
    real_->wait(mark);
    // A sleep overshoots by more than a link's latency, so the last stretch is spun.
    std::this_thread::sleep_until(doneAt_ - std::chrono::microseconds(100));
    while (Clock::now() < doneAt_) {
      std::this_thread::yield();
    }
  }

  void abandon() noexcept override {
    hasFailed_ = false;
    real_->abandon();
  }

 private:
  /// As in a driver's queue, the commands behind a failed one don't run.
  bool mayIssue() {
    if (hasFailed_) return false;
    if (!device_.shouldFail()) return true;
    if (device_.timing_ == Timing::AtOnce) throwInjected();
    if (device_.timing_ == Timing::AtOnceAsLackOfMemory) throwInjected(Code::OutOfMemory);
    hasFailed_ = true;
    return false;
  }

  void noteBatch(Clock::time_point& linkFreeAt, const Slabs& slabs, const DeviceBatch& batch) {
    ++device_.batches_;
    std::this_thread::sleep_for(std::chrono::microseconds(device_.rigging_.batchMicros));
    if (batch.values->mappedBytes().empty()) return;
    delayUntil(device_.cross(linkFreeAt, batch.count * slabs.elementBytes));
  }

  void delayUntil(Clock::time_point time) { doneAt_ = std::max(doneAt_, time); }

  RiggedDevice& device_;
  std::unique_ptr<Stream> real_;
  const bool skipsFills_;
  Clock::time_point doneAt_;
  bool hasFailed_ = false;
};

RiggedDevice::RiggedDevice(std::shared_ptr<Device> real, Rigging rigging)
    : real_(std::move(real)), rigging_(std::move(rigging)), info_(real_->info()) {
  if (!rigging_.name.empty()) info_.name = rigging_.name;
  if (rigging_.memoryBytes > 0) info_.memoryBytes = rigging_.memoryBytes;
  if (rigging_.maxBufferBytes > 0) info_.maxBufferBytes = rigging_.maxBufferBytes;
  if (rigging_.localMemoryBytes > 0) info_.localMemoryBytes = rigging_.localMemoryBytes;
  if (rigging_.maxParameterBytes > 0) info_.maxParameterBytes = rigging_.maxParameterBytes;
  if (rigging_.lacksDoubles) info_.extensions.clear();
  if (rigging_.hasVram) info_.sharesRam = false;
  if (rigging_.waits) info_.suitsWaitingKernels = true;
}

void RiggedDevice::miscompile(Miscompilation fault) {
  const std::lock_guard lock(mutex_);
  miscompilation_ = std::move(fault);
}

std::optional<Miscompilation> RiggedDevice::faultWith(Optimizer optimizer) {
  const std::lock_guard lock(mutex_);
  const bool isSpared =
      optimizer == Optimizer::Off && miscompilation_ && !miscompilation_->alsoUnoptimized;
  return isSpared ? std::nullopt : miscompilation_;
}

void RiggedDevice::fail(u64 spared, u64 count, Timing timing) {
  const std::lock_guard lock(mutex_);
  failing_ = {calls_ + spared, calls_ + spared + count};
  timing_ = timing;
}

std::optional<u64> RiggedDevice::reportedFreeBytes() {
  return real_->reportedFreeBytes();
}

std::unique_ptr<Buffer> RiggedDevice::allocate(u64 size) {
  if (shouldFail()) throwInjected(allocationFailure());
  return real_->allocate(size);
}

std::unique_ptr<Buffer> RiggedDevice::allocateMapped(u64 size) {
  if (rigging_.lacksMappedMemory) return nullptr;
  if (shouldFail()) throwInjected(allocationFailure());
  return real_->allocateMapped(size);
}

std::unique_ptr<WaitingKernel> RiggedDevice::openWaitingKernel(std::span<Buffer* const> slabs) {
  return rigging_.lacksMappedMemory ? nullptr : real_->openWaitingKernel(slabs);
}

std::unique_ptr<Pin> RiggedDevice::pin(Bytes memory) {
  if (shouldFail()) throwInjected(allocationFailure());
  std::unique_ptr<Pin> real = real_->pin(memory);
  return real ? std::make_unique<CountedPin>(std::move(real), livePins_) : nullptr;
}

std::unique_ptr<Stream> RiggedDevice::openStream(StreamRole role, Optimizer optimizer) {
  if (shouldFail()) throwInjected();
  const std::optional<Miscompilation> fault = faultWith(optimizer);
  return std::make_unique<RiggedStream>(*this, real_->openStream(role, optimizer),
                                        fault && fault->right.empty());
}

std::shared_ptr<Program> RiggedDevice::compile(const std::string& source, Optimizer optimizer) {
  if (shouldFail()) throwInjected();
  std::string text = source;
  if (const std::optional<Miscompilation> fault = faultWith(optimizer)) {
    const u64 at = fault->right.empty() ? std::string::npos : text.find(fault->right);
    if (at != std::string::npos) text.replace(at, fault->right.size(), fault->wrong);
  }
  return std::make_shared<RiggedProgram>(real_->compile(text, optimizer), rigging_.kernelGroupSize);
}

bool RiggedDevice::shouldFail() {
  const std::lock_guard lock(mutex_);
  const bool fails = failing_.contains(calls_++);
  if (fails) ++failures_;
  return fails;
}

// A lost card is not out of memory.
Code RiggedDevice::allocationFailure() {
  const std::lock_guard lock(mutex_);
  return failing_.size() >= kForGood ? Code::Device : Code::OutOfMemory;
}

// Latencies overlap, as they do on a bus. The bytes take turns.
RiggedDevice::Clock::time_point RiggedDevice::cross(Clock::time_point& linkFreeAt, u64 bytes) {
  if (rigging_.bytesPerSecond == 0) return {};
  const std::lock_guard lock(mutex_);
  const std::chrono::nanoseconds duration(bytes * 1'000'000'000 / rigging_.bytesPerSecond);
  linkFreeAt = std::max(linkFreeAt, Clock::now()) + duration;
  return linkFreeAt + std::chrono::microseconds(rigging_.latencyMicros);
}

}  // namespace vma::test

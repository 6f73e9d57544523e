#include "device/host/host_device.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/platform.h"
#include "device/host/host_buffer.h"
#include "device/trace.h"

namespace vma {
namespace {

[[noreturn]] void refuseKernels() {
  throw Error(Code::Unsupported, "The host card can't run OpenCL C: install an OpenCL driver");
}

std::byte* at(const Buffer& buffer, u64 offset) {
  return buffer.hostBytes().data() + offset;
}

/// Calls `visit(element in its slab, element in the batch)` for each index, in order.
template <typename Visit>
void forEachPair(const Slabs& slabs, const DeviceBatch& batch, Visit visit) {
  for (u64 position = 0; position < batch.count; ++position) {
    u64 index = 0;
    std::memcpy(&index, at(*batch.indices, position * sizeof index), sizeof index);
    if (index == DeviceBatch::kSkipped) continue;
    const Buffer& slab = *slabs.buffers[index / slabs.elementsPerSlab];
    visit(at(slab, index % slabs.elementsPerSlab * slabs.elementBytes),
          at(*batch.values, position * slabs.elementBytes));
  }
}

class HostStream final : public Stream {
 public:
  explicit HostStream(const DeviceInfo& info) : info_(info) {}

  void read(const Buffer& source, u64 offset, std::byte* target, const Rows& rows) override {
    trace::timeHostCopy(info_, trace::Engine::Download, rows.bytes * rows.count, [&] {
      for (u64 row = 0; row < rows.count; ++row) {
        std::memcpy(target + row * rows.hostPitch, at(source, offset + row * rows.devicePitch),
                    rows.bytes);
      }
    });
  }

  void write(Buffer& target, u64 offset, const std::byte* source, const Rows& rows) override {
    trace::timeHostCopy(info_, trace::Engine::Upload, rows.bytes * rows.count, [&] {
      for (u64 row = 0; row < rows.count; ++row) {
        std::memcpy(at(target, offset + row * rows.devicePitch), source + row * rows.hostPitch,
                    rows.bytes);
      }
    });
  }

  void copy(const Buffer& source, Range bytes, Buffer& target, u64 offset) override {
    trace::timeHostCopy(info_, trace::Engine::DeviceCopy, bytes.size(), [&] {
      std::memcpy(at(target, offset), at(source, bytes.begin), bytes.size());
    });
  }

  void fill(Buffer& target, Range bytes, const Buffer& pattern, u64 patternBytes) override {
    std::byte* first = at(target, bytes.begin);
    std::memcpy(first, at(pattern, 0), patternBytes);
    // The filled part doubles until it outgrows the CPU's cache.
    const u64 longestStep = roundUp(64 * kKiB, patternBytes);
    for (u64 done = patternBytes; done < bytes.size();) {
      const u64 step = std::min({done, longestStep, bytes.size() - done});
      std::memcpy(first + done, first, step);
      done += step;
    }
  }

  void zero(Buffer& target, u64 size) override { std::memset(at(target, 0), 0, size); }

  void gather(const Slabs& source, const DeviceBatch& batch) override {
    forEachPair(source, batch, [&](const std::byte* stored, std::byte* value) {
      std::memcpy(value, stored, source.elementBytes);
    });
  }

  void scatter(const Slabs& target, const DeviceBatch& batch, Buffer& /*workspace*/) override {
    forEachPair(target, batch, [&](std::byte* stored, const std::byte* value) {
      std::memcpy(stored, value, target.elementBytes);
    });
  }

  void launch(Program& /*program*/, const std::string& /*kernel*/,
              std::span<const KernelArgument> /*arguments*/, Grid /*grid*/) override {
    refuseKernels();
  }

  Mark mark() override { return 0; }
  void wait(Mark /*mark*/) override {}
  void abandon() noexcept override {}

 private:
  const DeviceInfo& info_;
};

class HostDevice final : public Device {
 public:
  HostDevice() {
    info_.name = "Host memory";
    info_.vendor = "virtual-multi-array";
    info_.driver = "none";
    info_.memoryBytes = platform::totalRamBytes();
    info_.maxBufferBytes = info_.memoryBytes;
  }

  const DeviceInfo& info() const override { return info_; }
  std::optional<u64> reportedFreeBytes() override { return platform::availableRamBytes(); }

  std::unique_ptr<Buffer> allocate(u64 size) override { return std::make_unique<HostBuffer>(size); }
  std::unique_ptr<Buffer> allocateMapped(u64 /*size*/) override { return nullptr; }
  std::unique_ptr<Pin> pin(Bytes /*memory*/) override { return std::make_unique<Pin>(); }

  std::unique_ptr<Stream> openStream(StreamRole /*role*/, Optimizer /*optimizer*/) override {
    return std::make_unique<HostStream>(info_);
  }

  std::unique_ptr<WaitingKernel> openWaitingKernel(std::span<Buffer* const> /*slabs*/) override {
    return nullptr;
  }

  std::shared_ptr<Program> compile(const std::string& /*source*/,
                                   Optimizer /*optimizer*/) override {
    refuseKernels();
  }

 private:
  DeviceInfo info_;
};

}  // namespace

std::shared_ptr<Device> makeHostDevice() {
  return std::make_shared<HostDevice>();
}

}  // namespace vma

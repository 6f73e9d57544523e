#include "engine/storage_check.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "base/error.h"
#include "device/trace.h"

namespace vma {
namespace {

/// Each has three words, of one of the sizes for which there are kernels.
constexpr std::array<u64, 5> kElementSizes{3, 6, 12, 24, 48};
constexpr u64 kSlabs = 3;
constexpr u64 kSlabLength = 112;
constexpr u64 kLength = kSlabs * kSlabLength;
/// So many random indices that some come twice, and some elements are left alone.
constexpr u64 kBatchLength = 300;
constexpr u64 kMappedLength = 20;

using Memory = std::vector<std::byte>;

/// A small array on the device, and what it should hold.
class Trial : Immovable {
 public:
  Trial(Device& device, Optimizer optimizer, u64 elementBytes)
      : elementBytes_(elementBytes),
        slabBytes_(kSlabLength * elementBytes),
        expected_(kLength * elementBytes),
        indices_(kBatchLength),
        values_(kBatchLength * elementBytes),
        stored_(expected_.size()),
        gathered_(values_.size()),
        indexBuffer_(device.allocate(kBatchLength * sizeof(u64))),
        valueBuffer_(device.allocate(values_.size())),
        workspace_(device.allocate(kBatchLength * Stream::kScatterWorkspace)),
        stream_(device.openStream(StreamRole::Upload, optimizer)) {
    for (u64 n = 0; n < kSlabs; ++n) {
      ownedSlabs_[n] = device.allocate(slabBytes_);
      slabs_[n] = ownedSlabs_[n].get();
    }
    std::minstd_rand random(elementBytes);
    std::ranges::generate(indices_, [&] { return random() % kLength; });
    std::ranges::generate(values_, [&] { return static_cast<std::byte>(random()); });
  }

  bool passes() {
    const Slabs slabs{slabs_, kSlabLength, elementBytes_};
    const DeviceBatch batch{indexBuffer_.get(), valueBuffer_.get(), kBatchLength};
    const ConstBytes indexBytes = std::as_bytes(std::span(indices_));
    stream_->write(*indexBuffer_, 0, indexBytes.data(), {indexBytes.size()});
    stream_->write(*valueBuffer_, 0, values_.data(), {values_.size()});

    zeroAndFill();
    stream_->scatter(slabs, batch, *workspace_);
    for (u64 position = 0; position < kBatchLength; ++position) {
      expect(indices_[position], position);
    }
    // Where an index comes twice, this replaces the earlier value with the later.
    stream_->gather(slabs, batch);

    stream_->read(*valueBuffer_, 0, gathered_.data(), {gathered_.size()});
    for (u64 n = 0; n < kSlabs; ++n) {
      stream_->read(*slabs_[n], 0, &stored_[n * slabBytes_], {slabBytes_});
    }
    stream_->finish();
    return stored_ == expected_ && hasGatheredRightly();
  }

  /// After `passes`: moves a few elements through mapped memory, twice, so that a stale copy shows.
  bool passesMapped(Buffer& indices, Buffer& values) {
    const Slabs slabs{slabs_, kSlabLength, elementBytes_};
    const DeviceBatch batch{&indices, &values, kMappedLength, true};
    const u64 size = kMappedLength * elementBytes_;
    const Bytes mapped = values.mappedBytes().first(size);
    for (u64 round = 0; round < 2; ++round) {
      std::array<u64, kMappedLength> run{};
      std::iota(run.begin(), run.end(), round * kSlabLength + 1);
      std::ranges::copy(std::as_bytes(std::span(run)), indices.mappedBytes().begin());
      stream_->gather(slabs, batch);
      stream_->finish();
      if (!std::equal(mapped.begin(), mapped.end(), &expected_[run[0] * elementBytes_]))
        return false;

      std::copy_n(&values_[round * size], size, mapped.begin());
      stream_->scatter(slabs, batch, *workspace_);
      stream_->read(*slabs_[round], elementBytes_, gathered_.data(), {size});
      stream_->finish();
      if (!std::equal(&gathered_[0], &gathered_[size], &values_[round * size])) return false;
    }
    return true;
  }

 private:
  /// Turns random bytes into zeros, and fills the inside of each slab with the first value.
  void zeroAndFill() {
    const Range inside{5, kSlabLength - 7};
    for (u64 n = 0; n < kSlabs; ++n) {
      stream_->write(*slabs_[n], 0, values_.data(), {slabBytes_});
      stream_->zero(*slabs_[n], slabBytes_);
      stream_->fill(*slabs_[n], inside.times(elementBytes_), *valueBuffer_, elementBytes_);
      for (u64 index = inside.begin; index < inside.end; ++index) {
        expect(n * kSlabLength + index, 0);
      }
    }
  }

  /// Notes that the element at `index` should now be the batch's value at `position`.
  void expect(u64 index, u64 position) {
    std::copy_n(&values_[position * elementBytes_], elementBytes_,
                &expected_[index * elementBytes_]);
  }

  bool hasGatheredRightly() const {
    for (u64 position = 0; position < kBatchLength; ++position) {
      const std::byte* value = &gathered_[position * elementBytes_];
      const std::byte* right = &expected_[indices_[position] * elementBytes_];
      if (!std::equal(value, value + elementBytes_, right)) return false;
    }
    return true;
  }

  const u64 elementBytes_;
  const u64 slabBytes_;
  Memory expected_;
  std::vector<u64> indices_;
  Memory values_;
  Memory stored_;
  Memory gathered_;
  std::array<std::unique_ptr<Buffer>, kSlabs> ownedSlabs_;
  std::array<Buffer*, kSlabs> slabs_{};
  std::unique_ptr<Buffer> indexBuffer_;
  std::unique_ptr<Buffer> valueBuffer_;
  std::unique_ptr<Buffer> workspace_;
  /// Last, so that it waits for its commands before the memory that they use is freed.
  std::unique_ptr<Stream> stream_;
};

bool passesMapped(Device& device, Optimizer optimizer) {
  const std::unique_ptr<Buffer> indices = device.allocateMapped(4 * kKiB);
  const std::unique_ptr<Buffer> values = device.allocateMapped(4 * kKiB);
  if (!indices || !values) return false;
  Trial trial(device, optimizer, kElementSizes.back());
  return trial.passes() && trial.passesMapped(*indices, *values);
}

/// The kernel's first launch loads it, which takes longer than a read is willing to wait.
bool readPatiently(WaitingKernel& kernel, u64 slab, u64 offset, Bytes target) {
  for (int attempt = 0; attempt < 2000; ++attempt) {
    if (kernel.read(slab, offset, target, WaitingKernel::Start::IfNeeded)) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

}  // namespace

// The same bytes are read before and after a write, which a cache on the card must not hide.
bool checkWaitingKernel(Device& device) {
  if (!device.info().suitsWaitingKernels) return false;
  constexpr u64 kOffset = 21;
  Memory written(32 * kKiB);
  Memory found(written.size() - 2 * kOffset);
  const std::array owned{device.allocate(written.size()), device.allocate(written.size())};
  const auto stream = device.openStream(StreamRole::Store, Optimizer::On);
  const auto kernel = device.openWaitingKernel(std::array{owned[0].get(), owned[1].get()});
  if (!kernel) return false;

  std::minstd_rand random(written.size());
  for (const u64 slab : {0, 1, 1, 1}) {
    std::ranges::generate(written, [&] { return static_cast<std::byte>(random()); });
    stream->write(*owned[slab], 0, written.data(), {written.size()});
    stream->finish();
    if (!readPatiently(*kernel, slab, kOffset, found)) return false;
    if (!std::equal(found.begin(), found.end(), &written[kOffset])) return false;
  }
  return true;
}

StoragePolicy checkStorageKernels(Device& device) {
  const trace::Unrecorded unrecorded;
  for (const Optimizer optimizer : {Optimizer::On, Optimizer::Off}) {
    const auto passes = [&](u64 bytes) { return Trial(device, optimizer, bytes).passes(); };
    if (std::ranges::all_of(kElementSizes, passes))
      return {optimizer, passesMapped(device, optimizer)};
  }
  const DeviceInfo& info = device.info();
  throw Error(Code::Unsupported, "The driver of " + info.name + " (" + info.driver +
                                     ") gives wrong answers for the storage kernels, also without "
                                     "its optimizer. Update the driver, or use another card.");
}

}  // namespace vma

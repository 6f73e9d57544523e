#include "engine/workbench.h"

#include <algorithm>

namespace vma {
namespace {

constexpr u64 kShortSlot = kMiB;
constexpr u64 kLongSlot = 8 * kMiB;

}  // namespace

Workbench::Workbench(Device& device, StreamRole role, const StoragePolicy& policy)
    : device_(device),
      role_(role),
      policy_(policy),
      slotBytes_(
          std::min(isForShortWork() ? kShortSlot : kLongSlot, device.info().maxBufferBytes)) {}

Stream& Workbench::stream() {
  if (!stream_) stream_ = device_.openStream(role_, policy_.optimizer);
  return *stream_;
}

void Workbench::finish() {
  if (stream_) stream_->finish();
}

void Workbench::abandon() noexcept {
  if (stream_) stream_->abandon();
}

// Values that go straight to pinned memory need no slot, and longer copies keep the link fuller.
u64 Workbench::scratchBytes(Scratch scratch) const {
  return scratch == Scratch::Values ? 4 * slotBytes_ : slotBytes_;
}

Buffer& Workbench::scratch(Scratch scratch) {
  std::unique_ptr<Buffer>& buffer = scratch_[static_cast<u64>(scratch)];
  if (!buffer) buffer = device_.allocate(scratchBytes(scratch));
  return *buffer;
}

Buffer* Workbench::mapped(Scratch scratch) {
  std::unique_ptr<Buffer>& buffer = mapped_[static_cast<u64>(scratch)];
  if (!buffer && policy_.mapsMemory) buffer = device_.allocateMapped(kMappedBytes);
  return buffer.get();
}

Bytes Workbench::slot(u64 number) {
  if (!staging_) {
    staging_ = std::make_unique<platform::PageMemory>(kSlots * slotBytes_);
    platform::preferHugePages(staging_->bytes());
  }
  if (!stagingPin_) stagingPin_ = device_.pin(staging_->bytes());
  return staging_->bytes().subspan(number * slotBytes_, slotBytes_);
}

}  // namespace vma

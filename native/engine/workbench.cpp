#include "engine/workbench.h"

#include <algorithm>

namespace vma {
namespace {

constexpr u64 kLargestSlot = 8 * kMiB;

}  // namespace

Workbench::Workbench(Device& device, StreamRole role, const Optimizer& optimizer)
    : device_(device),
      role_(role),
      optimizer_(optimizer),
      slotBytes_(std::min(kLargestSlot, device.info().maxBufferBytes)) {}

Stream& Workbench::stream() {
  if (!stream_) stream_ = device_.openStream(role_, optimizer_);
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

Bytes Workbench::slot(u64 number) {
  if (!staging_) staging_ = std::make_unique<platform::PageMemory>(kSlots * slotBytes_);
  if (!stagingPin_) stagingPin_ = device_.pin(staging_->bytes());
  return staging_->bytes().subspan(number * slotBytes_, slotBytes_);
}

}  // namespace vma

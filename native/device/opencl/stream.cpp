#include "device/opencl/stream.h"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

namespace vma::cl {
namespace {

constexpr Uint kNonBlocking = 0;
constexpr std::array<Size, 3> kOrigin{};

// These two mirror storage.cl.
constexpr u64 kSlabWindow = 8;
struct BatchParameters {
  u64 firstIndex;
  u32 elementsPerSlab;
  u32 wordsPerElement;
  u32 batchWords;
  u32 tableMask;
};

u64 wordBytesOf(u64 elementBytes) {
  return u64{1} << std::min(std::countr_zero(elementBytes), 4);
}

}  // namespace

OpenClStream::OpenClStream(QueueId queue, Program& storage, const DeviceInfo& info)
    : queue_(queue), storage_(storage), groupSize_(std::min<u64>(256, info.maxWorkGroupSize)) {}

template <typename Function, typename... Arguments>
void OpenClStream::enqueue(const char* call, Function function, Arguments... arguments) {
  EventId event = nullptr;
  check(function(queue_, arguments..., 0, nullptr, &event), call);
  running_.emplace_back(event);
}

void OpenClStream::read(const Buffer& source, u64 offset, std::byte* target, const Rows& rows) {
  MemId memory = OpenClBuffer::idOf(source);
  if (rows.count == 1) {
    enqueue("clEnqueueReadBuffer", api().EnqueueReadBuffer, memory, kNonBlocking, offset,
            rows.bytes, target);
    return;
  }
  const std::array<Size, 3> origin{offset, 0, 0};
  const std::array<Size, 3> region{rows.bytes, rows.count, 1};
  enqueue("clEnqueueReadBufferRect", api().EnqueueReadBufferRect, memory, kNonBlocking,
          origin.data(), kOrigin.data(), region.data(), rows.devicePitch, 0, rows.hostPitch, 0,
          target);
}

void OpenClStream::write(Buffer& target, u64 offset, const std::byte* source, const Rows& rows) {
  MemId memory = OpenClBuffer::idOf(target);
  if (rows.count == 1) {
    enqueue("clEnqueueWriteBuffer", api().EnqueueWriteBuffer, memory, kNonBlocking, offset,
            rows.bytes, source);
    return;
  }
  const std::array<Size, 3> origin{offset, 0, 0};
  const std::array<Size, 3> region{rows.bytes, rows.count, 1};
  enqueue("clEnqueueWriteBufferRect", api().EnqueueWriteBufferRect, memory, kNonBlocking,
          origin.data(), kOrigin.data(), region.data(), rows.devicePitch, 0, rows.hostPitch, 0,
          source);
}

void OpenClStream::copy(const Buffer& source, Range bytes, Buffer& target, u64 offset) {
  enqueue("clEnqueueCopyBuffer", api().EnqueueCopyBuffer, OpenClBuffer::idOf(source),
          OpenClBuffer::idOf(target), bytes.begin, offset, bytes.size());
}

void OpenClStream::fill(Buffer& target, Range bytes, const Buffer& pattern, u64 patternBytes) {
  const u64 wordBytes = wordBytesOf(patternBytes);
  const auto first = static_cast<u32>(bytes.begin / wordBytes);
  const auto words = static_cast<u32>(bytes.size() / wordBytes);
  const auto period = static_cast<u32>(patternBytes / wordBytes);
  const std::array<KernelArgument, 5> arguments{&target, byValue(first), byValue(words), &pattern,
                                                byValue(period)};
  launchStorage("fill_" + std::to_string(wordBytes), arguments, words);
}

// A kernel, because clEnqueueFillBuffer hangs or fails on large buffers under NVIDIA's driver.
void OpenClStream::zero(Buffer& target, u64 size) {
  const auto words = static_cast<u32>(size / 16);
  launchStorage("zero", std::array<KernelArgument, 2>{&target, byValue(words)}, words);
}

void OpenClStream::gather(const Slabs& source, const DeviceBatch& batch) {
  launchBatch("gather_", source, batch, nullptr, 0);
}

void OpenClStream::scatter(const Slabs& target, const DeviceBatch& batch, Buffer& workspace) {
  const u32 slots = std::bit_ceil(std::max(4U, 2 * batch.count));
  const u32 mask = slots - 1;
  zero(workspace, slots * sizeof(u32));
  const std::array<KernelArgument, 4> arguments{batch.indices, byValue(batch.count), &workspace,
                                                byValue(mask)};
  launchStorage("elect_last", arguments, batch.count);
  launchBatch("scatter_", target, batch, &workspace, mask);
}

void OpenClStream::launchBatch(const char* kernel, const Slabs& slabs, const DeviceBatch& batch,
                               const Buffer* table, u32 tableMask) {
  const u64 wordBytes = wordBytesOf(slabs.elementBytes);
  const auto wordsPerElement = static_cast<u32>(slabs.elementBytes / wordBytes);
  for (u64 first = 0; first < slabs.buffers.size(); first += kSlabWindow) {
    const BatchParameters parameters{first * slabs.elementsPerSlab,
                                     static_cast<u32>(slabs.elementsPerSlab), wordsPerElement,
                                     batch.count * wordsPerElement, tableMask};
    std::vector<KernelArgument> arguments;
    for (u64 slab = first; slab < first + kSlabWindow; ++slab) {
      arguments.emplace_back(slab < slabs.buffers.size() ? slabs.buffers[slab] : nullptr);
    }
    arguments.insert(arguments.end(), {byValue(parameters), batch.indices, batch.values});
    if (table != nullptr) arguments.emplace_back(table);
    launchStorage(kernel + std::to_string(wordBytes), arguments, parameters.batchWords);
  }
}

// The group size is always the same, since PoCL compiles a kernel anew for each size.
void OpenClStream::launchStorage(const std::string& kernel,
                                 std::span<const KernelArgument> arguments, u64 workItems) {
  launch(storage_, kernel, arguments, {divideUp(workItems, groupSize_), groupSize_});
}

void OpenClStream::launch(Program& program, const std::string& kernel,
                          std::span<const KernelArgument> arguments, Grid grid) {
  running_.push_back(static_cast<OpenClProgram&>(program).enqueue(queue_, kernel, arguments, grid));
}

Stream::Mark OpenClStream::mark() {
  if (!running_.empty()) check(api().Flush(queue_), "clFlush");
  return finished_ + running_.size();
}

void OpenClStream::wait(Mark mark) {
  if (mark <= finished_) return;
  std::vector<EventId> events(mark - finished_);
  for (u64 i = 0; i < events.size(); ++i) {
    events[i] = running_[i].get();
  }
  const Int status = api().WaitForEvents(static_cast<Uint>(events.size()), events.data());
  if (status != SUCCESS) abandon();
  check(status, "clWaitForEvents");
  running_.erase(running_.begin(), running_.begin() + std::ssize(events));
  finished_ = mark;
}

void OpenClStream::abandon() noexcept {
  checkInCleanup(api().Finish(queue_), "clFinish");
  finished_ += running_.size();
  running_.clear();
}

}  // namespace vma::cl

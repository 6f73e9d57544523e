#include "device/opencl/stream.h"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

namespace vma::cl {
namespace {

using trace::Engine;

constexpr Uint kNonBlocking = 0;
constexpr std::array<Size, 3> kOrigin{};
constexpr u64 kLargestGroup = 256;

// It mirrors storage.cl.
struct BatchParameters {
  u64 firstIndex;
  u32 elementsPerSlab;
  u32 wordsPerElement;
  u32 batchWords;
  u32 tableMask;
};
static_assert(sizeof(BatchParameters) == 24, "storage.cl checks the same size");

u64 wordBytesOf(u64 elementBytes) {
  return u64{1} << std::min(std::countr_zero(elementBytes), 4);
}

}  // namespace

OpenClStream::OpenClStream(SharedQueue& queue, StoragePrograms storage, const DeviceInfo& info)
    : queue_(queue), info_(info), storage_(std::move(storage)) {}

std::unique_ptr<OpenClStream::Label> OpenClStream::labelFor(const SharedQueue::Turn& turn,
                                                            Engine engine, u64 bytes) const {
  if (!turn.timed || trace::Unrecorded::isHiding()) return nullptr;
  auto label = std::make_unique<Label>();
  label->command = {
      .device = &info_, .engine = engine, .bytes = bytes, .issued = trace::hostNanos()};
  return label;
}

void OpenClStream::record(const Running& finished) {
  const auto timeOf = [&](Uint moment) {
    return query<u64>("clGetEventProfilingInfo", api().GetEventProfilingInfo, finished.event.get(),
                      moment);
  };
  trace::Command command = finished.label->command;
  command.queued = timeOf(PROFILING_COMMAND_QUEUED);
  command.start = timeOf(PROFILING_COMMAND_START);
  command.end = timeOf(PROFILING_COMMAND_END);
  trace::Recording::add(command, finished.label->kernel);
}

template <typename Function, typename... Arguments>
void OpenClStream::enqueue(Engine engine, u64 bytes, const char* call, Function function,
                           Arguments... arguments) {
  const SharedQueue::Turn turn = queue_.take();
  auto label = labelFor(turn, engine, bytes);
  EventId event = nullptr;
  check(function(turn.id, arguments..., 0, nullptr, &event), call);
  running_.push_back({Handle<EventId>(event), std::move(label)});
}

void OpenClStream::read(const Buffer& source, u64 offset, std::byte* target, const Rows& rows) {
  MemId memory = OpenClBuffer::idOf(source);
  if (rows.count == 1) {
    enqueue(Engine::Download, rows.bytes, "clEnqueueReadBuffer", api().EnqueueReadBuffer, memory,
            kNonBlocking, offset, rows.bytes, target);
    return;
  }
  const std::array<Size, 3> origin{offset, 0, 0};
  const std::array<Size, 3> region{rows.bytes, rows.count, 1};
  enqueue(Engine::Download, rows.bytes * rows.count, "clEnqueueReadBufferRect",
          api().EnqueueReadBufferRect, memory, kNonBlocking, origin.data(), kOrigin.data(),
          region.data(), rows.devicePitch, 0, rows.hostPitch, 0, target);
}

void OpenClStream::write(Buffer& target, u64 offset, const std::byte* source, const Rows& rows) {
  MemId memory = OpenClBuffer::idOf(target);
  if (rows.count == 1) {
    enqueue(Engine::Upload, rows.bytes, "clEnqueueWriteBuffer", api().EnqueueWriteBuffer, memory,
            kNonBlocking, offset, rows.bytes, source);
    return;
  }
  const std::array<Size, 3> origin{offset, 0, 0};
  const std::array<Size, 3> region{rows.bytes, rows.count, 1};
  enqueue(Engine::Upload, rows.bytes * rows.count, "clEnqueueWriteBufferRect",
          api().EnqueueWriteBufferRect, memory, kNonBlocking, origin.data(), kOrigin.data(),
          region.data(), rows.devicePitch, 0, rows.hostPitch, 0, source);
}

void OpenClStream::copy(const Buffer& source, Range bytes, Buffer& target, u64 offset) {
  enqueue(Engine::DeviceCopy, bytes.size(), "clEnqueueCopyBuffer", api().EnqueueCopyBuffer,
          OpenClBuffer::idOf(source), OpenClBuffer::idOf(target), bytes.begin, offset,
          bytes.size());
}

void OpenClStream::fill(Buffer& target, Range bytes, const Buffer& pattern, u64 patternBytes) {
  const u64 wordBytes = wordBytesOf(patternBytes);
  const auto first = static_cast<u32>(bytes.begin / wordBytes);
  const auto words = static_cast<u32>(bytes.size() / wordBytes);
  const auto period = static_cast<u32>(patternBytes / wordBytes);
  const std::array<KernelArgument, 5> arguments{&target, byValue(first), byValue(words), &pattern,
                                                byValue(period)};
  launchStorage(storage_.of(wordBytes), "fill_" + std::to_string(wordBytes), arguments, words);
}

// A kernel, because clEnqueueFillBuffer hangs or fails on large buffers under NVIDIA's driver.
void OpenClStream::zero(Buffer& target, u64 size) {
  const auto words = static_cast<u32>(size / 16);
  launchStorage(*storage_.wide, "zero", std::array<KernelArgument, 2>{&target, byValue(words)},
                words);
}

void OpenClStream::gather(const Slabs& source, const DeviceBatch& batch) {
  launchBatch("gather_", source, batch, nullptr, 0);
}

void OpenClStream::scatter(const Slabs& target, const DeviceBatch& batch, Buffer& workspace) {
  if (batch.isDistinct) {
    launchBatch("scatter_", target, batch, &workspace, 0);
    return;
  }
  const u32 slots = std::bit_ceil(std::max(4U, 2 * batch.count));
  const u32 mask = slots - 1;
  zero(workspace, slots * sizeof(u32));
  const std::array<KernelArgument, 4> arguments{batch.indices, byValue(batch.count), &workspace,
                                                byValue(mask)};
  launchStorage(*storage_.wide, "elect_last", arguments, batch.count);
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
    arguments.reserve(kSlabWindow + 4);
    for (u64 slab = first; slab < first + kSlabWindow; ++slab) {
      arguments.emplace_back(slab < slabs.buffers.size() ? slabs.buffers[slab] : nullptr);
    }
    arguments.insert(arguments.end(), {byValue(parameters), batch.indices, batch.values});
    if (table != nullptr) arguments.emplace_back(table);
    launchStorage(storage_.of(wordBytes), kernel + std::to_string(wordBytes), arguments,
                  parameters.batchWords);
  }
}

// The group size is always the same, since PoCL compiles a kernel anew for each size.
void OpenClStream::launchStorage(Program& program, const std::string& kernel,
                                 std::span<const KernelArgument> arguments, u64 workItems) {
  const u64 groupSize = std::min(kLargestGroup, program.limits().groupSize);
  launch(program, kernel, arguments, {divideUp(workItems, groupSize), groupSize});
}

void OpenClStream::launch(Program& program, const std::string& kernel,
                          std::span<const KernelArgument> arguments, Grid grid) {
  auto& built = static_cast<OpenClProgram&>(program);
  if (!info_.sharesCores) {
    enqueueKernel(built, kernel, arguments, grid);
    return;
  }
  // PoCL 3.1 aborts when kernels run in two queues at once. A kernel on such a device takes every
  // core anyway, so those run one at a time.
  static std::mutex cores;
  const std::lock_guard alone(cores);
  enqueueKernel(built, kernel, arguments, grid);
  wait(mark());
}

void OpenClStream::enqueueKernel(OpenClProgram& built, const std::string& kernel,
                                 std::span<const KernelArgument> arguments, Grid grid) {
  const SharedQueue::Turn turn = queue_.take();
  auto label = labelFor(turn, Engine::Kernel, 0);
  if (label) {
    label->command.grid = grid;
    label->kernel = {built.code(), kernel};
  }
  running_.push_back({built.enqueue(turn.id, kernel, arguments, grid), std::move(label)});
}

Stream::Mark OpenClStream::mark() {
  if (!running_.empty()) check(api().Flush(queue_.current()), "clFlush");
  return finished_ + running_.size();
}

void OpenClStream::wait(Mark mark) {
  if (mark <= finished_) return;
  std::vector<EventId> events(mark - finished_);
  for (u64 i = 0; i < events.size(); ++i) {
    events[i] = running_[i].event.get();
  }
  const Int status = api().WaitForEvents(static_cast<Uint>(events.size()), events.data());
  if (status != SUCCESS) abandon();
  check(status, "clWaitForEvents");
  for (; finished_ < mark; ++finished_) {
    if (running_.front().label) record(running_.front());
    running_.pop_front();
  }
}

void OpenClStream::abandon() noexcept {
  checkInCleanup(api().Finish(queue_.current()), "clFinish");
  finished_ += running_.size();
  running_.clear();
}

}  // namespace vma::cl

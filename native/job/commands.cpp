#include "job/commands.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/parallel.h"

namespace vma::job {
namespace {

/// A driver copies this much from ordinary memory as fast as from staging, and without a wait.
constexpr u64 kLongestDirectUpload = 64 * kKiB;
constexpr u64 kSmallestPage = 4 * kKiB;

Range rangeAt(u64 offset, u64 size) {
  return {offset, offset + size};
}

void writeBuffer(Workbench& bench, ConstBytes source, Buffer& target, u64 offset) {
  if (source.size() <= kLongestDirectUpload || !target.hostBytes().empty()) {
    bench.stream().write(target, offset, source.data(), {source.size()});
    return;
  }
  const std::vector<Range> chunks = cutInto({0, source.size()}, bench.slotBytes());
  const auto issue = [&](u64 number, Bytes slot) {
    const Range chunk = chunks[number];
    parallelCopy(slot.data(), &source[chunk.begin], chunk.size());
    bench.stream().write(target, offset + chunk.begin, slot.data(), {chunk.size()});
  };
  bench.pipeline(chunks.size(), issue, [](u64 /*number*/, Bytes /*slot*/) {});
}

}  // namespace

void readBuffer(Workbench& bench, const Buffer& source, u64 offset, Bytes target) {
  if (target.empty()) return;
  if (!source.mappedBytes().empty()) {
    bench.finish();
    std::ranges::copy(source.mappedBytes().subspan(offset, target.size()), target.begin());
    return;
  }
  if (!source.hostBytes().empty()) {
    bench.stream().read(source, offset, target.data(), {target.size()});
    bench.finish();
    return;
  }
  const std::vector<Range> chunks = cutInto({0, target.size()}, bench.slotBytes());
  const auto issue = [&](u64 number, Bytes slot) {
    const Range chunk = chunks[number];
    bench.stream().read(source, offset + chunk.begin, slot.data(), {chunk.size()});
  };
  const auto collect = [&](u64 number, Bytes slot) {
    parallelCopy(&target[chunks[number].begin], slot.data(), chunks[number].size());
  };
  bench.pipeline(chunks.size(), issue, collect);
}

std::vector<KernelArgument> Launch::resolveArguments(const Context& context) const {
  std::vector<KernelArgument> resolved;
  resolved.reserve(arguments.size());
  for (const Argument& argument : arguments) {
    if (const auto* value = std::get_if<ConstBytes>(&argument)) {
      resolved.emplace_back(*value);
    } else {
      const auto* name = std::get_if<BufferName>(&argument);
      resolved.emplace_back(name != nullptr ? &context.buffer(*name) : nullptr);
    }
  }
  return resolved;
}

u64 Counter::read() const {
  u64 value = 0;
  require(memory.size() >= sizeof value, "a counter of 64 bits");
  std::memcpy(&value, memory.data(), sizeof value);
  return value;
}

Command launch(Launch launch) {
  return [launch = std::move(launch)](Context& context) {
    Stream& stream = context.stream();
    const std::vector<KernelArgument> arguments = launch.resolveArguments(context);
    const u64 groups = launch.grid.groups;
    const bool makesRoom = context.card.contention().wantsSlices();
    const bool isSliced = makesRoom && launch.groupsInSlice > 0;
    const u64 slices = isSliced ? divideUp(groups, launch.groupsInSlice) : 1;
    for (u64 n = 0; n < slices; ++n) {
      // NVIDIA's driver lets no other queue's kernel go between two that are issued already.
      if (makesRoom) stream.finish();
      context.stopIfFailed();
      const Range slice{groups * n / slices, groups * (n + 1) / slices};
      stream.launch(*launch.program, launch.kernel, arguments,
                    {slice.size(), launch.grid.groupSize, slice.begin});
      // The card starts on the first kernel while the other commands are being issued.
      if (!std::exchange(context.hasLaunched, true)) stream.mark();
    }
  };
}

Command upload(ConstBytes source, BufferName target, u64 offset) {
  return [=](Context& context) {
    Buffer& buffer = context.buffer(target, rangeAt(offset, source.size()));
    if (!source.empty()) writeBuffer(context.bench, source, buffer, offset);
  };
}

Command download(BufferName source, u64 offset, Bytes target) {
  return [=](Context& context) {
    const Buffer& buffer = context.buffer(source, rangeAt(offset, target.size()));
    context.report = {};
    readBuffer(context.bench, buffer, offset, target);
  };
}

Command copy(BufferName source, Range bytes, BufferName target, u64 offset) {
  return [=](Context& context) {
    context.stream().copy(context.buffer(source, bytes), bytes,
                          context.buffer(target, rangeAt(offset, bytes.size())), offset);
  };
}

Command zero(BufferName target, u64 size) {
  require(size > 0 && size % 16 == 0, "a multiple of 16 bytes");
  return [=](Context& context) { context.stream().zero(context.buffer(target, {0, size}), size); };
}

Command beginReport(u64 scratchNumber, u64 size) {
  return [=](Context& context) {
    if (size > Workbench::kMappedBytes) return;
    context.report = {scratchNumber, context.bench.mapped(Workbench::Scratch::Values)};
  };
}

Command touch(Bytes target) {
  return [=](Context& context) {
    context.stream().mark();
    parallelFor(target.size(), kParallelGrain, [target](Range piece) {
      for (u64 offset = piece.begin; offset < piece.end; offset += kSmallestPage) {
        target[offset] = std::byte{0};
      }
    });
  };
}

Command wait() {
  return [](Context& context) { context.bench.finish(); };
}

Command continueIf(Counter counter, Range values) {
  return [=](Context& context) { context.isDone = !values.contains(counter.read()); };
}

Command allocate(u64 scratchNumber, CountedSize size) {
  return [=](Context& context) { context.scratch.takeLate(scratchNumber, size.bytes()); };
}

Command downloadCounted(BufferName source, CountedSize size, Output target) {
  return [=](Context& context) {
    const Buffer& buffer = context.buffer(source, {0, size.bytes()});
    target->resize(size.bytes());
    readBuffer(context.bench, buffer, 0, *target);
  };
}

// These two go through other lanes, so they first wait for what this one has issued.

Command readElements(ArrayRange source, Bytes target) {
  return [=](Context& context) {
    context.bench.finish();
    source.read(target);
  };
}

Command writeElements(ConstBytes source, ArrayRange target) {
  return [=](Context& context) {
    context.bench.finish();
    target.write(source);
  };
}

}  // namespace vma::job

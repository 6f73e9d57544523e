#include "algorithms/add_many.h"

#include <unordered_map>

#include "engine/parallel.h"

namespace vma::algorithms {
namespace {

using ShardIndices = IndexBatch::ShardIndices;

u64 loadDelta(const Additions& additions, u64 position) {
  u64 delta = 0;
  std::memcpy(&delta, additions.deltaAt(position), additions.field().bytes);
  return delta;
}

void addOnHost(const Additions& additions, const Shard& shard, ShardIndices indices) {
  const Field& field = additions.field();
  for (u64 n = 0; n < indices.local.size(); ++n) {
    std::byte* element = job::hostElement(shard, indices.local[n]);
    field.store(element, field.load(element) + loadDelta(additions, indices.positionOf(n)));
  }
}

/// A chunk as the card gets it, in a staging slot.
struct Staged {
  std::byte* indices = nullptr;
  std::byte* deltas = nullptr;
  u32 count = 0;
  /// 0 where one delta serves for all.
  u32 deltaStride = 0;
};

void stage(const Additions& additions, ShardIndices indices, Range chunk, Staged& staged) {
  const ConstBytes source = std::as_bytes(indices.local.subspan(chunk.begin, chunk.size()));
  parallelCopy(staged.indices, source.data(), source.size());
  const u32 bytes = additions.field().bytes;
  staged.count = static_cast<u32>(chunk.size());
  staged.deltaStride = additions.hasOneDelta() ? 0 : bytes;
  if (additions.hasOneDelta()) {
    std::memcpy(staged.deltas, additions.deltaAt(0), bytes);
  } else if (indices.positions.empty()) {
    parallelCopy(staged.deltas, additions.deltaAt(chunk.begin), chunk.size() * bytes);
  } else {
    for (u64 n = 0; n < chunk.size(); ++n) {
      const u64 position = indices.positions[chunk.begin + n];
      std::memcpy(staged.deltas + n * bytes, additions.deltaAt(position), bytes);
    }
  }
}

/// Atomics can't reach an unaligned field, so its chunks name each element once.
void stageMerged(const Additions& additions, ShardIndices indices, Range chunk, Staged& staged) {
  std::unordered_map<u64, u64> sums(chunk.size());
  for (u64 n = chunk.begin; n < chunk.end; ++n) {
    sums[indices.local[n]] += loadDelta(additions, indices.positionOf(n));
  }
  staged.deltaStride = additions.field().bytes;
  for (const auto& [index, sum] : sums) {
    std::memcpy(staged.indices + staged.count * sizeof index, &index, sizeof index);
    std::memcpy(staged.deltas + staged.count * staged.deltaStride, &sum, staged.deltaStride);
    ++staged.count;
  }
}

void addOnCard(job::Context& context, const Additions& additions, Shard& shard,
               const std::vector<job::Launch>& launches) {
  Workbench& bench = context.bench;
  const ShardIndices indices = additions.batch().indicesOn(shard);
  const u64 chunkLength = bench.slotBytes() / 2 / sizeof(u64);
  const std::vector<Range> chunks = job::cutInto({0, indices.local.size()}, chunkLength);
  Buffer& indexBuffer = bench.scratch(Workbench::Scratch::Indices);
  Buffer& deltaBuffer = bench.scratch(Workbench::Scratch::Workspace);

  const auto issue = [&](u64 chunk, Bytes slot) {
    Staged staged{slot.data(), &slot[chunkLength * sizeof(u64)]};
    (additions.field().isAligned ? stage : stageMerged)(additions, indices, chunks[chunk], staged);
    const u64 indexBytes = staged.count * sizeof(u64);
    const u64 deltaBytes =
        std::max<u64>(staged.count * staged.deltaStride, additions.field().bytes);
    bench.stream().write(indexBuffer, 0, staged.indices, {indexBytes});
    bench.stream().write(deltaBuffer, 0, staged.deltas, {deltaBytes});
    shard.bytesTo += indexBytes + deltaBytes;

    for (const job::Launch& launch : launches) {
      std::vector<KernelArgument> arguments = launch.resolveArguments(context);
      arguments.insert(arguments.end(), {&indexBuffer, byValue(staged.count), &deltaBuffer,
                                         byValue(staged.deltaStride)});
      const Grid grid{divideUp(staged.count, launch.grid.groupSize), launch.grid.groupSize};
      bench.stream().launch(*launch.program, launch.kernel, arguments, grid);
    }
  };
  bench.pipeline(chunks.size(), issue, [](u64 /*chunk*/, Bytes /*slot*/) {});
}

}  // namespace

Additions::Additions(std::shared_ptr<IndexBatch> batch, const Field& field, ConstBytes deltas)
    : batch_(std::move(batch)),
      field_(field),
      stride_(deltas.size() == field.bytes ? 0 : field.bytes),
      deltas_(new std::byte[deltas.size()]) {
  require(field.isInteger() && field.bytes >= 4, "an integer of 32 or 64 bits");
  require(hasOneDelta() || deltas.size() == batch_->indices().size() * field.bytes,
          "one delta, or one for each index");
  parallelCopy(deltas_.get(), deltas.data(), deltas.size());
}

job::Command addMany(std::shared_ptr<const Additions> additions, Shard& shard,
                     std::vector<job::Launch> launches) {
  return [additions = std::move(additions), &shard,
          launches = std::move(launches)](job::Context& context) {
    const ShardIndices indices = additions->batch().indicesOn(shard);
    if (indices.local.empty()) return;
    if (shard.card().info().kind == DeviceKind::Host) {
      addOnHost(*additions, shard, indices);
    } else {
      addOnCard(context, *additions, shard, launches);
    }
  };
}

}  // namespace vma::algorithms

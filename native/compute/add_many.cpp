#include "compute/add_many.h"

#include <unordered_map>

#include "compute/desk.h"
#include "compute/programs.h"
#include "engine/parallel.h"

namespace vma::compute {
namespace {

/// What the tasks of one call share.
struct Additions {
  Additions(std::shared_ptr<IndexBatch> indices, const Field& target, const Deltas& deltas)
      : batch(std::move(indices)), field(target), common(deltas.common) {
    if (deltas.each.empty()) return;
    each.reset(new std::byte[deltas.each.size()]);
    parallelCopy(each.get(), deltas.each.data(), deltas.each.size());
  }

  /// A delta on its own, as it lies in a list.
  Field packed() const { return {0, field.bytes, Kind::Unsigned, 1}; }
  u64 deltaAt(u64 position) const {
    return each ? packed().load(&each[position * field.bytes]) : common;
  }

  std::shared_ptr<IndexBatch> batch;
  Field field;
  u64 common;
  std::unique_ptr<std::byte[]> each;
};

void addOnHost(const Additions& additions, const Part& part) {
  const IndexBatch::Part indices = additions.batch->part(*part.shard);
  const Slabs slabs = part.shard->slabs();
  const Field& field = additions.field;
  for (u64 n = 0; n < indices.local.size(); ++n) {
    const u64 index = indices.local[n];
    const Bytes slab = slabs.buffers[index / slabs.elementsPerSlab]->hostBytes();
    std::byte* element = &slab[index % slabs.elementsPerSlab * slabs.elementBytes];
    field.store(element, field.load(element) + additions.deltaAt(indices.positionOf(n)));
  }
}

/// A chunk as the card gets it: the indices fill the start of one half of a staging slot, and the
/// deltas that of the other.
struct Staged {
  u32 count = 0;
  bool hasDeltas = false;
};

Staged stage(const Additions& additions, IndexBatch::Part indices, Range chunk, std::byte* targets,
             std::byte* deltas) {
  const ConstBytes source = std::as_bytes(indices.local.subspan(chunk.begin, chunk.size()));
  parallelCopy(targets, source.data(), source.size());
  const u64 bytes = additions.field.bytes;
  if (additions.each && indices.positions.empty()) {
    parallelCopy(deltas, &additions.each[chunk.begin * bytes], chunk.size() * bytes);
  } else if (additions.each) {
    for (u64 n = 0; n < chunk.size(); ++n) {
      const u64 delta = additions.deltaAt(indices.positions[chunk.begin + n]);
      additions.packed().store(deltas + n * bytes, delta);
    }
  }
  return {static_cast<u32>(chunk.size()), additions.each != nullptr};
}

/// Atomics can't reach an unaligned field, so its chunks name each element once.
Staged stageMerged(const Additions& additions, IndexBatch::Part indices, Range chunk,
                   std::byte* targets, std::byte* deltas) {
  std::unordered_map<u64, u64> sums(chunk.size());
  for (u64 n = chunk.begin; n < chunk.end; ++n) {
    sums[indices.local[n]] += additions.deltaAt(indices.positionOf(n));
  }
  u64 count = 0;
  for (const auto& [index, sum] : sums) {
    std::memcpy(targets + count * sizeof index, &index, sizeof index);
    additions.packed().store(deltas + count * additions.field.bytes, sum);
    ++count;
  }
  return {static_cast<u32>(count), true};
}

void addOnCard(Workbench& bench, const Additions& additions, const Part& part) {
  const auto kernels = elementKernels(part.card());
  const IndexBatch::Part indices = additions.batch->part(*part.shard);
  const u64 chunkSize = bench.slotBytes() / 2 / sizeof(u64);
  const std::vector<Range> chunks = cutInto({0, indices.local.size()}, chunkSize);
  const std::vector<Piece> pieces = part.pieces();
  Buffer& targets = bench.scratch(Workbench::Scratch::Indices);

  const auto issue = [&](u64 chunk, Bytes slot) {
    std::byte* stagedDeltas = &slot[chunkSize * sizeof(u64)];
    const auto [count, hasDeltas] = (additions.field.aligned != 0 ? stage : stageMerged)(
        additions, indices, chunks[chunk], slot.data(), stagedDeltas);
    const u64 deltaBytes = hasDeltas ? u64{count} * additions.field.bytes : 0;
    Buffer* deltas = hasDeltas ? &bench.scratch(Workbench::Scratch::Workspace) : nullptr;
    bench.stream().write(targets, 0, slot.data(), {count * sizeof(u64)});
    if (hasDeltas) bench.stream().write(*deltas, 0, stagedDeltas, {deltaBytes});
    part.shard->bytesTo += count * sizeof(u64) + deltaBytes;

    for (const Piece& piece : pieces) {
      const PieceArgument argument = argumentOf(part, piece);
      const std::array<KernelArgument, 8> arguments{piece.slab,
                                                    byValue(piece.slabStart),
                                                    byValue(argument),
                                                    byValue(additions.field),
                                                    &targets,
                                                    byValue(count),
                                                    deltas,
                                                    byValue(additions.common)};
      bench.stream().launch(*kernels, "add_many", arguments,
                            {divideUp(count, Desk::kGroup), Desk::kGroup});
    }
  };
  bench.pipeline(chunks.size(), issue, [](u64 /*chunk*/, Bytes /*slot*/) {});
}

}  // namespace

OperationPtr planAdd(Storage& storage, const std::shared_ptr<IndexBatch>& batch, const Field& field,
                     const Deltas& deltas) {
  require(field.isInteger() && field.bytes >= 4, "an integer of 32 or 64 bits");
  require(deltas.each.empty() || deltas.each.size() == batch->indices().size() * field.bytes,
          "a delta for each index");
  const auto additions = std::make_shared<const Additions>(batch, field, deltas);
  auto operation = std::make_shared<Operation>();
  for (const Part& part : Slice{&storage, batch->bounds()}.parts()) {
    if (batch->part(*part.shard).local.empty()) continue;
    operation->addTask({&part.card().compute(), [additions, part](Workbench& bench) {
                          if (part.isOnHost()) return addOnHost(*additions, part);
                          addOnCard(bench, *additions, part);
                        }});
  }
  return operation;
}

}  // namespace vma::compute

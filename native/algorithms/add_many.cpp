#include "algorithms/add_many.h"

#include "engine/parallel.h"
#include "engine/spare_memory.h"

namespace vma::algorithms {
namespace {

void addOnHost(const Additions& additions, const Storage& storage, const Shard& shard) {
  const Field& field = additions.field();
  const Placement& placement = storage.placement();
  const u64 pageSize = storage.geometry().pageSize;
  const bool holdsAll = placement.holdsAll(shard.number());
  const std::span<const u64> indices = additions.batch().indices();
  for (u64 position = 0; position < indices.size(); ++position) {
    u64 index = indices[position];
    if (!holdsAll) {
      const Placement::Home home = placement.homeOf(index / pageSize);
      if (home.shard != shard.number()) continue;
      index = home.localPage * pageSize + index % pageSize;
    }
    u64 delta = 0;
    std::memcpy(&delta, additions.deltaAt(position), field.bytes);
    std::byte* element = job::hostElement(shard, index);
    field.store(element, field.load(element) + delta);
  }
}

void addOnCard(job::Context& context, const Additions& additions, Shard& shard,
               const std::vector<job::Launch>& launches) {
  Workbench& bench = context.bench;
  const std::span<const u64> indices = additions.batch().indices();
  const u64 chunkLength = bench.slotBytes() / 2 / sizeof(u64);
  const std::vector<Range> chunks = job::cutInto({0, indices.size()}, chunkLength);
  const u32 deltaStride = additions.hasOneDelta() ? 0 : additions.field().bytes;
  Buffer& indexBuffer = bench.scratch(Workbench::Scratch::Indices);
  Buffer& deltaBuffer = bench.scratch(Workbench::Scratch::Workspace);

  const auto send = [&](ConstBytes source, std::byte* staging, Buffer& target) {
    parallelCopy(staging, source.data(), source.size());
    bench.stream().write(target, 0, staging, {source.size()});
    shard.bytesTo += source.size();
  };
  const auto issue = [&](u64 number, Bytes slot) {
    const Range chunk = chunks[number];
    const auto count = static_cast<u32>(chunk.size());
    const u64 deltaBytes = std::max<u64>(chunk.size() * deltaStride, additions.field().bytes);
    send(std::as_bytes(indices.subspan(chunk.begin, count)), slot.data(), indexBuffer);
    send({additions.deltaAt(chunk.begin), deltaBytes}, &slot[chunkLength * sizeof(u64)],
         deltaBuffer);

    for (const job::Launch& launch : launches) {
      std::vector<KernelArgument> arguments = launch.resolveArguments(context);
      arguments.insert(arguments.end(),
                       {&indexBuffer, byValue(count), &deltaBuffer, byValue(deltaStride)});
      const Grid grid{divideUp(count, launch.grid.groupSize), launch.grid.groupSize};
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
      deltas_(allocateList<std::byte>(deltas.size())) {
  require(field.isInteger() && field.bytes >= 4, "an integer of 32 or 64 bits");
  require(hasOneDelta() || deltas.size() == batch_->indices().size() * field.bytes,
          "one delta, or one for each index");
  parallelCopy(deltas_.get(), deltas.data(), deltas.size());
}

job::Command continueIfAdding(std::shared_ptr<const Additions> additions, const Shard& shard) {
  return [additions = std::move(additions), &shard](job::Context& context) {
    context.isDone = !additions->batch().touches(shard);
  };
}

job::Command addMany(std::shared_ptr<const Additions> additions, const Storage& storage,
                     Shard& shard, std::vector<job::Launch> launches) {
  return [additions = std::move(additions), &storage, &shard,
          launches = std::move(launches)](job::Context& context) {
    if (shard.card().info().kind == DeviceKind::Host) {
      addOnHost(*additions, storage, shard);
    } else {
      addOnCard(context, *additions, shard, launches);
    }
  };
}

}  // namespace vma::algorithms

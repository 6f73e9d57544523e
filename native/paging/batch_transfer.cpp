#include "paging/batch_transfer.h"

#include <cstring>

#include "engine/parallel.h"
#include "engine/pinned.h"
#include "paging/range_transfer.h"

namespace vma {
namespace {

using Scratch = Workbench::Scratch;

/// Small enough that the host and the link overlap within a batch of a million.
constexpr u64 kMostIndicesInChunk = 256 * kKiB;

/// One shard's part of a batch, cut into chunks. A chunk's indices take the start of its staging
/// slot, and its values the rest, unless they go straight to or from pinned memory.
class Transfer {
 public:
  /// It counts in units of `perUnit` elements, of which a slab must hold a whole number.
  Transfer(Workbench& bench, Shard& shard, IndexBatch::ShardIndices indices, bool isPinned,
           u64 perUnit = 1)
      : bench_(bench),
        shard_(shard),
        indices_(indices),
        slabs_{shard.slabs().buffers, shard.slabs().elementsPerSlab / perUnit,
               shard.slabs().elementBytes * perUnit},
        elementBytes_(slabs_.elementBytes),
        isDirect_(isPinned && indices.positions.empty()),
        chunkSize_(findChunkSize()) {}

  void gather(std::byte* target) {
    if (goesSingly()) {
      forEachSingle([&](Range bytes, u64 host) {
        if (isDirect_) return shard_.read(bench_.stream(), bytes, target + host);
        readStaged(bench_, shard_, bytes, target + host);
      });
      return;
    }
    const auto issue = [&](u64 number, Bytes slot) {
      const Range chunk = chunkAt(number);
      const DeviceBatch batch = sendIndices(chunk, slot);
      std::byte* values = isDirect_ ? target + chunk.begin * elementBytes_ : valuesIn(slot);
      bench_.stream().gather(slabs_, batch);
      bench_.stream().read(*batch.values, 0, values, {chunk.size() * elementBytes_});
      shard_.bytesFrom += chunk.size() * elementBytes_;
    };
    const auto collect = [&](u64 number, Bytes slot) {
      forEachStagedRun(chunkAt(number), [&](u64 staged, u64 host, u64 size) {
        std::memcpy(target + host, valuesIn(slot) + staged, size);
      });
    };
    bench_.pipeline(chunkCount(), issue, collect);
  }

  void scatter(const std::byte* source) {
    if (goesSingly()) {
      forEachSingle([&](Range bytes, u64 host) {
        if (isDirect_) return shard_.write(bench_.stream(), bytes, source + host);
        writeStaged(bench_, shard_, bytes, source + host);
      });
      return;
    }
    const auto issue = [&](u64 number, Bytes slot) {
      const Range chunk = chunkAt(number);
      const DeviceBatch batch = sendIndices(chunk, slot);
      forEachStagedRun(chunk, [&](u64 staged, u64 host, u64 size) {
        std::memcpy(valuesIn(slot) + staged, source + host, size);
      });
      const std::byte* values = isDirect_ ? source + chunk.begin * elementBytes_ : valuesIn(slot);
      bench_.stream().write(*batch.values, 0, values, {chunk.size() * elementBytes_});
      bench_.stream().scatter(slabs_, batch, bench_.scratch(Scratch::Workspace));
      shard_.bytesTo += chunk.size() * elementBytes_;
    };
    bench_.pipeline(chunkCount(), issue, [](u64 /*number*/, Bytes /*slot*/) {});
  }

 private:
  u64 findChunkSize() const {
    const u64 byValues = isDirect_ ? bench_.scratchBytes(Scratch::Values) / elementBytes_
                                   : bench_.slotBytes() / (sizeof(u64) + elementBytes_);
    const u64 byWorkspace = bench_.scratchBytes(Scratch::Workspace) / Stream::kScatterWorkspace;
    return std::min({byValues, byWorkspace, kMostIndicesInChunk});
  }

  /// A kernel gains nothing for a lone element, or for elements too large to share a chunk.
  bool goesSingly() const { return std::min<u64>(indices_.local.size(), chunkSize_) < 2; }

  template <typename Visit>
  void forEachSingle(Visit visit) const {
    for (u64 i = 0; i < indices_.local.size(); ++i) {
      const Range element{indices_.local[i], indices_.local[i] + 1};
      visit(element.times(elementBytes_), indices_.positionOf(i) * elementBytes_);
    }
  }

  u64 chunkCount() const { return divideUp(indices_.local.size(), chunkSize_); }

  Range chunkAt(u64 number) const {
    return {number * chunkSize_, std::min<u64>((number + 1) * chunkSize_, indices_.local.size())};
  }

  std::byte* valuesIn(Bytes slot) const { return slot.data() + chunkSize_ * sizeof(u64); }

  DeviceBatch sendIndices(Range chunk, Bytes slot) {
    const ConstBytes indices = std::as_bytes(indices_.local.subspan(chunk.begin, chunk.size()));
    Buffer& buffer = bench_.scratch(Scratch::Indices);
    parallelCopy(slot.data(), indices.data(), indices.size());
    bench_.stream().write(buffer, 0, slot.data(), {indices.size()});
    shard_.bytesTo += indices.size();
    return {&buffer, &bench_.scratch(Scratch::Values), static_cast<u32>(chunk.size())};
  }

  /// Visits a chunk's staged values on several cores: `visit(slot offset, host offset, size)`.
  template <typename Visit>
  void forEachStagedRun(Range chunk, Visit visit) const {
    if (isDirect_) return;
    parallelFor(chunk.size(), divideUp(kParallelGrain, elementBytes_), [&](Range piece) {
      const u64 run = indices_.positions.empty() ? piece.size() : 1;
      for (u64 i = piece.begin; i < piece.end; i += run) {
        const u64 position = indices_.positionOf(chunk.begin + i);
        visit(i * elementBytes_, position * elementBytes_, run * elementBytes_);
      }
    });
  }

  Workbench& bench_;
  Shard& shard_;
  const IndexBatch::ShardIndices indices_;
  const Slabs slabs_;
  const u64 elementBytes_;
  const bool isDirect_;
  const u64 chunkSize_;
};

/// Gives each shard that has a part in the batch the task `run(transfer)`.
template <typename Run>
OperationPtr planParts(Storage& storage, const std::shared_ptr<IndexBatch>& batch,
                       ConstBytes memory, Lane& (Card::*lane)(), Run run) {
  require(memory.size() == batch->indices().size() * storage.geometry().elementBytes,
          "an element for each index");
  const auto pin = PinnedRegion::find(memory);
  auto operation = std::make_shared<Operation>();
  for (Shard& shard : storage.shards()) {
    if (batch->indicesOn(shard).local.empty()) continue;
    operation->addTask({&(shard.card().*lane)(), [&shard, batch, pin, run](Workbench& bench) {
                          run(Transfer(bench, shard, batch->indicesOn(shard), pin != nullptr));
                        }});
  }
  return operation;
}

}  // namespace

void gatherPages(Workbench& bench, Shard& shard, u64 pageSize, IndexBatch::ShardIndices pages,
                 std::byte* frames) {
  Transfer(bench, shard, pages, true, pageSize).gather(frames);
}

void scatterPages(Workbench& bench, Shard& shard, u64 pageSize, IndexBatch::ShardIndices pages,
                  const std::byte* frames) {
  Transfer(bench, shard, pages, true, pageSize).scatter(frames);
}

OperationPtr planGather(Storage& storage, const std::shared_ptr<IndexBatch>& batch, Bytes target) {
  return planParts(storage, batch, target, &Card::download,
                   [target](Transfer transfer) { transfer.gather(target.data()); });
}

OperationPtr planScatter(Storage& storage, const std::shared_ptr<IndexBatch>& batch,
                         ConstBytes source) {
  return planParts(storage, batch, source, &Card::upload,
                   [source](Transfer transfer) { transfer.scatter(source.data()); });
}

}  // namespace vma

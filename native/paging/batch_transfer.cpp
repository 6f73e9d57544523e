#include "paging/batch_transfer.h"

#include <bit>
#include <cstring>

#include "engine/parallel.h"
#include "engine/pinned.h"
#include "paging/packing.h"
#include "paging/range_transfer.h"

namespace vma {
namespace {

using Scratch = Workbench::Scratch;

/// Small enough that the host and the link overlap within a batch of a million.
constexpr u64 kMostIndicesInChunk = 256 * kKiB;
/// Up to here a batch is one launch: the host weeds out a scatter's equal indices.
constexpr u64 kMostIndicesInShortBatch = 4096;
/// A kernel reads so many from mapped memory sooner than a copy brings them.
constexpr u64 kMostMappedIndices = 2048;
/// The host copies so many bytes out of mapped memory sooner than the driver accepts a copy.
constexpr u64 kMostMappedInPlaceOfDma = 64 * kKiB;

/// Of equal indices, skips all but the last.
void skipAllButLast(std::span<u64> indices) {
  std::vector<std::uint16_t> positions(std::bit_ceil(4 * indices.size()));
  const u64 mask = positions.size() - 1;
  for (u64 position = 0; position < indices.size(); ++position) {
    const u64 index = indices[position];
    if (index == DeviceBatch::kSkipped) continue;
    // A slot holds 0, or one more than a position.
    u64 slot = (index * 0x9E3779B97F4A7C15 >> 32) & mask;
    while (positions[slot] != 0 && indices[positions[slot] - 1] != index) {
      slot = (slot + 1) & mask;
    }
    if (positions[slot] != 0) indices[positions[slot] - 1] = DeviceBatch::kSkipped;
    positions[slot] = static_cast<std::uint16_t>(position + 1);
  }
}

/// One shard's part of a batch, cut into chunks. A chunk's indices take the start of its staging
/// slot, and its values the rest, unless they go straight to or from pinned memory.
class Transfer {
 public:
  /// It counts in units of `perUnit` elements, of which a slab must hold a whole number.
  Transfer(Workbench& bench, Shard& shard, IndexBatch::ShardIndices indices, bool isPinned,
           u64 perUnit = 1)
      : bench_(bench),
        shard_(shard),
        indices_(indices.local),
        selection_(indices.selection()),
        slabs_{shard.slabs().buffers, shard.slabs().elementsPerSlab / perUnit,
               shard.slabs().elementBytes * perUnit},
        elementBytes_(slabs_.elementBytes),
        isDirect_(isPinned && selection_.isRun()),
        chunkSize_(findChunkSize()),
        isShort_(bench.isForShortWork() &&
                 selection_.count <= std::min(chunkSize_, kMostIndicesInShortBatch)),
        usesCopies_(isShort_ && shard.card().contention().prefersCopies(selection_.count)),
        mappedIndices_(suitsMappedIndices() ? bench.mapped(Scratch::Indices) : nullptr),
        mappedValues_(suitsMappedValues() ? bench.mapped(Scratch::Values) : nullptr) {}

  void gather(std::byte* target) {
    if (goesSingly()) {
      forEachElement([&](Range bytes, u64 i) {
        std::byte* host = target + selection_.positionOf(i) * elementBytes_;
        if (isDirect_) return shard_.read(bench_.stream(), bytes, host);
        readStaged(bench_, shard_, bytes, host);
      });
      return;
    }
    const auto issue = [&](Range chunk, Bytes slot) {
      std::byte* values = isStaged() ? stagingIn(slot) : target + chunk.begin * elementBytes_;
      if (usesCopies_) {
        forEachElement([&](Range bytes, u64 i) {
          shard_.read(bench_.stream(), bytes, values + i * elementBytes_);
        });
        return;
      }
      const DeviceBatch batch = sendIndices(chunk, slot, false);
      const u64 size = chunk.size() * elementBytes_;
      bench_.stream().gather(slabs_, batch);
      if (mappedValues_ == nullptr) bench_.stream().read(*batch.values, 0, values, {size});
      shard_.bytesFrom += size;
    };
    const auto collect = [&](Range chunk, Bytes slot) {
      if (isStaged()) selection_.unpack(stagingIn(slot), chunk, elementBytes_, target);
    };
    moveChunks(issue, collect);
  }

  void scatter(const std::byte* source) {
    if (goesSingly()) {
      forEachElement([&](Range bytes, u64 i) {
        const std::byte* host = source + selection_.positionOf(i) * elementBytes_;
        if (isDirect_) return shard_.write(bench_.stream(), bytes, host);
        writeStaged(bench_, shard_, bytes, host);
      });
      return;
    }
    const Items elements{.first = source, .bytes = elementBytes_, .stride = elementBytes_};
    const auto issue = [&](Range chunk, Bytes slot) {
      const DeviceBatch batch = usesCopies_ ? DeviceBatch() : sendIndices(chunk, slot, isShort_);
      if (isStaged()) selection_.pack(elements, chunk, stagingIn(slot));
      const std::byte* values = isStaged() ? stagingIn(slot) : source + chunk.begin * elementBytes_;
      if (usesCopies_) {
        forEachElement([&](Range bytes, u64 i) {
          shard_.write(bench_.stream(), bytes, values + i * elementBytes_);
        });
        return;
      }
      const u64 size = chunk.size() * elementBytes_;
      if (mappedValues_ == nullptr) bench_.stream().write(*batch.values, 0, values, {size});
      bench_.stream().scatter(slabs_, batch, bench_.scratch(Scratch::Workspace));
      shard_.bytesTo += size;
    };
    moveChunks(issue, [](Range /*chunk*/, Bytes /*slot*/) {});
  }

 private:
  u64 findChunkSize() const {
    const u64 byValues = isDirect_ ? bench_.scratchBytes(Scratch::Values) / elementBytes_
                                   : bench_.slotBytes() / (sizeof(u64) + elementBytes_);
    const u64 byWorkspace = bench_.scratchBytes(Scratch::Workspace) / Stream::kScatterWorkspace;
    return std::min({byValues, byWorkspace, kMostIndicesInChunk});
  }

  /// A kernel gains nothing for a lone element, or for elements too large to share a chunk.
  bool goesSingly() const { return std::min(selection_.count, chunkSize_) < 2; }

  bool suitsMappedIndices() const {
    return isShort_ && !goesSingly() && (selection_.count <= kMostMappedIndices || !isDirect_);
  }

  bool suitsMappedValues() const {
    const u64 most = isDirect_ ? kMostMappedInPlaceOfDma : Workbench::kMappedBytes;
    return mappedIndices_ != nullptr && !usesCopies_ && selection_.count * elementBytes_ <= most;
  }

  bool isStaged() const { return !isDirect_ || mappedValues_ != nullptr; }

  std::byte* stagingIn(Bytes slot) const {
    if (mappedValues_ != nullptr) return mappedValues_->mappedBytes().data();
    return slot.data() + chunkSize_ * sizeof(u64);
  }

  /// Calls `visit(local bytes, position in the shard's part)` for each index that isn't skipped.
  template <typename Visit>
  void forEachElement(Visit visit) const {
    for (u64 i = 0; i < selection_.count; ++i) {
      const u64 index = indices_[i];
      if (index != DeviceBatch::kSkipped) visit(Range{index, index + 1}.times(elementBytes_), i);
    }
  }

  /// As `Workbench::pipeline`. It also tells the card how its short batches fare.
  template <typename Issue, typename Collect>
  void moveChunks(Issue issue, Collect collect) {
    Card& card = shard_.card();
    const bool isWatched = isShort_ && card.info().kind != DeviceKind::Host;
    if (isWatched && card.compute().isInUse()) card.contention().noteBatchBesideJob();
    const auto began = Contention::Clock::now();
    const auto chunkAt = [this](u64 number) {
      return Range{number * chunkSize_, std::min((number + 1) * chunkSize_, selection_.count)};
    };
    bench_.pipeline(
        divideUp(selection_.count, chunkSize_),
        [&](u64 number, Bytes slot) { issue(chunkAt(number), slot); },
        [&](u64 number, Bytes slot) { collect(chunkAt(number), slot); });
    if (isWatched && !usesCopies_) {
      card.contention().noteBatchByKernel(Contention::Clock::now() - began);
    }
  }

  DeviceBatch sendIndices(Range chunk, Bytes slot, bool makesDistinct) {
    const ConstBytes indices = std::as_bytes(indices_.subspan(chunk.begin, chunk.size()));
    const bool isMapped = mappedIndices_ != nullptr;
    std::byte* staged = isMapped ? mappedIndices_->mappedBytes().data() : slot.data();
    parallelCopy(staged, indices.data(), indices.size());
    if (makesDistinct) skipAllButLast({reinterpret_cast<u64*>(staged), chunk.size()});
    Buffer& buffer = isMapped ? *mappedIndices_ : bench_.scratch(Scratch::Indices);
    if (!isMapped) bench_.stream().write(buffer, 0, staged, {indices.size()});
    shard_.bytesTo += indices.size();
    Buffer* values = mappedValues_ != nullptr ? mappedValues_ : &bench_.scratch(Scratch::Values);
    return {&buffer, values, static_cast<u32>(chunk.size()), makesDistinct};
  }

  Workbench& bench_;
  Shard& shard_;
  const std::span<const u64> indices_;
  const Selection selection_;
  const Slabs slabs_;
  const u64 elementBytes_;
  const bool isDirect_;
  const u64 chunkSize_;
  /// It is then one chunk.
  const bool isShort_;
  /// A copy for each element, and no kernel.
  const bool usesCopies_;
  Buffer* const mappedIndices_;
  Buffer* const mappedValues_;
};

/// Gives each shard that has a part in the batch the task `run(bench, shard, indices, isPinned)`.
template <typename Run>
OperationPtr planParts(Storage& storage, const std::shared_ptr<IndexBatch>& batch,
                       ConstBytes memory, Lane& (Card::*laneFor)(u64), Run run,
                       OperationPtr operation = std::make_shared<Operation>()) {
  const u64 count = batch->indices().size();
  require(memory.size() == count * storage.geometry().elementBytes, "an element for each index");
  const auto pin = PinnedRegion::find(memory);
  for (Shard& shard : storage.shards()) {
    if (batch->indicesOn(shard).local.empty()) continue;
    Lane& lane = (shard.card().*laneFor)(memory.size() + count * sizeof(u64));
    operation->addTask({&lane, [&shard, batch, pin, run](Workbench& bench) {
                          run(bench, shard, batch->indicesOn(shard), pin != nullptr);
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
  return planParts(storage, batch, target, &Card::laneToRead,
                   [target](auto&&... part) { Transfer(part...).gather(target.data()); });
}

OperationPtr planScatter(Storage& storage, const std::shared_ptr<IndexBatch>& batch,
                         ConstBytes source) {
  return planParts(storage, batch, source, &Card::laneToWrite,
                   [source](auto&&... part) { Transfer(part...).scatter(source.data()); });
}

OperationPtr planExchange(Storage& storage, const std::shared_ptr<IndexBatch>& batch,
                          const Exchange& exchange) {
  require(exchange.matched.size() == 1, "one flag");
  const auto found = std::make_shared<std::vector<std::byte>>(exchange.expected.size());
  const auto fetch = [found](Workbench& bench, Shard& shard, IndexBatch::ShardIndices indices,
                             bool /*isPinned*/) {
    Transfer(bench, shard, indices, false).gather(found->data());
  };
  const OperationPtr operation = planParts(storage, batch, *found, &Card::laneToWrite, fetch);

  operation->addStage();
  const auto isMarked = std::make_shared<std::atomic<bool>>();
  const auto store = [found, exchange, isMarked](auto&&... part) {
    if (std::memcmp(found->data(), exchange.expected.data(), found->size()) != 0) return;
    if (!isMarked->exchange(true)) exchange.matched[0] = std::byte{1};
    Transfer(part...).scatter(exchange.desired.data());
  };
  return planParts(storage, batch, exchange.desired, &Card::laneToWrite, store, operation);
}

}  // namespace vma

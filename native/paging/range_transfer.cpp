#include "paging/range_transfer.h"

#include <cstring>

#include "engine/parallel.h"
#include "engine/pinned.h"

namespace vma {
namespace {

/// A strided DMA of rows shorter than this is slower than staging them.
constexpr u64 kShortestRow = 4 * kKiB;

/// One shard's part of a range, and where each of its bytes lies in the caller's memory.
class Share {
 public:
  Share(Storage& storage, Shard& shard, Range elements)
      : placement_(storage.placement()),
        shard_(shard),
        pageBytes_(storage.geometry().pageBytes()),
        firstByte_(elements.begin * storage.geometry().elementBytes),
        bytes_(storage.localBytes(shard, elements)) {}

  Shard& shard() const { return shard_; }
  Range bytes() const { return bytes_; }

  bool suitsDma(bool isPinned) const {
    if (shard_.card().info().kind == DeviceKind::Host) return true;
    return isPinned && (isContiguous() || pageBytes_ >= kShortestRow);
  }

  /// Splits local bytes into runs that are contiguous on the host: `visit(run, host offset)`.
  template <typename Visit>
  void forEachRun(Range bytes, Visit visit) const {
    for (u64 begin = bytes.begin; begin < bytes.end;) {
      const u64 pageEnd = begin - begin % pageBytes_ + pageBytes_;
      const u64 end = isContiguous() ? bytes.end : std::min(bytes.end, pageEnd);
      visit(Range{begin, end}, hostOffsetOf(begin));
      begin = end;
    }
  }

  /// Covers the share with few copies: `visit(slab, offset, host offset, rows)`. Each channel's
  /// pages within a slab are one strided copy, and the ragged ends go page by page.
  template <typename Visit>
  void forEachCopy(Visit visit) const {
    const u64 devicePitch = placement_.channelsOf(shard_.number()).size() * pageBytes_;
    const u64 hostPitch = placement_.channelCount() * pageBytes_;
    shard_.forEachSlab(bytes_, [&](Buffer& slab, Range part, u64 before) {
      const Range local{bytes_.begin + before, bytes_.begin + before + part.size()};
      const auto copy = [&](u64 position, const Rows& rows) {
        visit(slab, part.begin + position - local.begin, hostOffsetOf(position), rows);
      };
      const auto copyRun = [&](Range run, u64 /*hostOffset*/) { copy(run.begin, {run.size()}); };

      // One cycle is left to the ragged end: some drivers want a whole pitch after the last row.
      const u64 first = std::min(roundUp(local.begin, pageBytes_), local.end);
      const u64 cycles = (local.end - first) / devicePitch;
      if (isContiguous() || cycles < 3) {
        forEachRun(local, copyRun);
        return;
      }
      forEachRun({local.begin, first}, copyRun);
      for (u64 position = first; position < first + devicePitch; position += pageBytes_) {
        copy(position, {pageBytes_, cycles - 1, devicePitch, hostPitch});
      }
      forEachRun({first + (cycles - 1) * devicePitch, local.end}, copyRun);
    });
  }

  /// Visits the runs of a staged chunk on several cores: `visit(slot offset, host offset, size)`.
  template <typename Visit>
  void forEachStagedRun(Range chunk, Visit visit) const {
    parallelFor(chunk.size(), kParallelGrain, [&](Range piece) {
      forEachRun({chunk.begin + piece.begin, chunk.begin + piece.end},
                 [&](Range run, u64 host) { visit(run.begin - chunk.begin, host, run.size()); });
    });
  }

 private:
  bool isContiguous() const { return placement_.holdsAll(shard_.number()); }

  u64 hostOffsetOf(u64 localByte) const {
    const u64 page = placement_.pageAt(shard_.number(), localByte / pageBytes_);
    return page * pageBytes_ + localByte % pageBytes_ - firstByte_;
  }

  const Placement& placement_;
  Shard& shard_;
  u64 pageBytes_;
  u64 firstByte_;
  Range bytes_;
};

/// Cuts local bytes into pieces that fit a staging slot, between elements where it can.
class Chunks {
 public:
  Chunks(const Workbench& bench, const Shard& shard, Range bytes)
      : bytes_(bytes), size_(wholeUnitsWithin(bench.slotBytes(), shard.slabs().elementBytes)) {}

  u64 count() const { return divideUp(bytes_.size(), size_); }
  Range operator[](u64 chunk) const {
    const u64 begin = bytes_.begin + chunk * size_;
    return {begin, std::min(begin + size_, bytes_.end)};
  }

 private:
  Range bytes_;
  u64 size_;
};

/// `unpack(chunk, slot)` takes each chunk's bytes out of its slot.
template <typename Unpack>
void download(Workbench& bench, Shard& shard, Range bytes, Unpack unpack) {
  const Chunks chunks(bench, shard, bytes);
  bench.pipeline(
      chunks.count(),
      [&](u64 chunk, Bytes slot) { shard.read(bench.stream(), chunks[chunk], slot.data()); },
      [&](u64 chunk, Bytes slot) { unpack(chunks[chunk], slot.data()); });
}

/// VRAM for one element: the workbench's own where that is large enough.
class ElementRoom {
 public:
  ElementRoom(Workbench& bench, Shard& shard) {
    const u64 size = shard.slabs().elementBytes;
    if (size > bench.scratchBytes(Scratch::Values))
      oversized_ = shard.card().device()->allocate(size);
    buffer_ = oversized_ ? oversized_.get() : &bench.scratch(Scratch::Values);
  }

  Buffer& buffer() const { return *buffer_; }

 private:
  using Scratch = Workbench::Scratch;

  std::unique_ptr<Buffer> oversized_;
  Buffer* buffer_ = nullptr;
};

/// An element that takes several chunks is put together on the card, so that no failure tears it.
template <typename Pack>
void uploadInPieces(Workbench& bench, Shard& shard, Range bytes, Pack pack) {
  const u64 elementBytes = shard.slabs().elementBytes;
  const ElementRoom room(bench, shard);
  for (u64 begin = bytes.begin; begin < bytes.end; begin += elementBytes) {
    const Range element{begin, std::min(begin + elementBytes, bytes.end)};
    const Chunks chunks(bench, shard, element);
    const auto issue = [&](u64 number, Bytes slot) {
      const Range chunk = chunks[number];
      pack(chunk, slot.data());
      bench.stream().write(room.buffer(), chunk.begin - begin, slot.data(), {chunk.size()});
    };
    bench.pipeline(chunks.count(), issue, [](u64 /*chunk*/, Bytes /*slot*/) {});
    shard.bytesTo += element.size();
    shard.forEachSlab(element, [&](Buffer& slab, Range part, u64 /*before*/) {
      bench.stream().copy(room.buffer(), {0, part.size()}, slab, part.begin);
    });
    bench.finish();
  }
}

/// `pack(chunk, slot)` puts each chunk's bytes into its slot.
template <typename Pack>
void upload(Workbench& bench, Shard& shard, Range bytes, Pack pack) {
  if (std::min(bytes.size(), shard.slabs().elementBytes) > bench.slotBytes()) {
    uploadInPieces(bench, shard, bytes, pack);
    return;
  }
  const Chunks chunks(bench, shard, bytes);
  const auto issue = [&](u64 chunk, Bytes slot) {
    pack(chunks[chunk], slot.data());
    shard.write(bench.stream(), chunks[chunk], slot.data());
  };
  bench.pipeline(chunks.count(), issue, [](u64 /*chunk*/, Bytes /*slot*/) {});
}

void readShare(Workbench& bench, const Share& share, std::byte* target, bool isPinned) {
  if (share.suitsDma(isPinned)) {
    share.forEachCopy([&](const Buffer& slab, u64 offset, u64 host, const Rows& rows) {
      bench.stream().read(slab, offset, target + host, rows);
    });
    share.shard().bytesFrom += share.bytes().size();
    return;
  }
  download(bench, share.shard(), share.bytes(), [&](Range chunk, const std::byte* slot) {
    share.forEachStagedRun(chunk, [&](u64 staged, u64 host, u64 size) {
      std::memcpy(target + host, slot + staged, size);
    });
  });
}

void writeShare(Workbench& bench, const Share& share, const std::byte* source, bool isPinned) {
  if (share.suitsDma(isPinned)) {
    share.forEachCopy([&](Buffer& slab, u64 offset, u64 host, const Rows& rows) {
      bench.stream().write(slab, offset, source + host, rows);
    });
    share.shard().bytesTo += share.bytes().size();
    return;
  }
  upload(bench, share.shard(), share.bytes(), [&](Range chunk, std::byte* slot) {
    share.forEachStagedRun(chunk, [&](u64 staged, u64 host, u64 size) {
      std::memcpy(slot + staged, source + host, size);
    });
  });
}

void fillShare(Workbench& bench, const Share& share, ConstBytes element) {
  Shard& shard = share.shard();
  const ElementRoom room(bench, shard);
  Buffer& pattern = room.buffer();
  bench.stream().write(pattern, 0, element.data(), {element.size()});
  shard.bytesTo += element.size();
  shard.forEachSlab(share.bytes(), [&](Buffer& slab, Range part, u64 /*before*/) {
    bench.stream().fill(slab, part, pattern, element.size());
  });
}

/// Gives each shard that has a part in `elements` the task `run(workbench, share)`.
template <typename Run>
OperationPtr planShares(Storage& storage, Range elements, Lane& (Card::*laneFor)(u64), Run run) {
  require(elements.begin <= elements.end && elements.end <= storage.geometry().length,
          "a range within the array");
  auto operation = std::make_shared<Operation>();
  for (Shard& shard : storage.shards()) {
    const Share share(storage, shard, elements);
    if (share.bytes().empty()) continue;
    Lane& lane = (shard.card().*laneFor)(elements.size() * storage.geometry().elementBytes);
    operation->addTask({&lane, [=](Workbench& bench) { run(bench, share); }});
  }
  return operation;
}

void requireSize(const Storage& storage, u64 elements, ConstBytes memory) {
  require(memory.size() == elements * storage.geometry().elementBytes, "memory of the right size");
}

}  // namespace

OperationPtr planRead(Storage& storage, Range elements, Bytes target) {
  requireSize(storage, elements.size(), target);
  return planShares(
      storage, elements, &Card::laneToRead,
      [target, pin = PinnedRegion::find(target)](Workbench& bench, const Share& share) {
        readShare(bench, share, target.data(), pin != nullptr);
      });
}

OperationPtr planWrite(Storage& storage, Range elements, ConstBytes source) {
  requireSize(storage, elements.size(), source);
  return planShares(
      storage, elements, &Card::laneToWrite,
      [source, pin = PinnedRegion::find(source)](Workbench& bench, const Share& share) {
        writeShare(bench, share, source.data(), pin != nullptr);
      });
}

OperationPtr planFill(Storage& storage, Range elements, ConstBytes element) {
  requireSize(storage, 1, element);
  const auto copy = std::make_shared<std::vector<std::byte>>(element.begin(), element.end());
  return planShares(
      storage, elements, &Card::laneToWrite,
      [copy](Workbench& bench, const Share& share) { fillShare(bench, share, *copy); });
}

void readStaged(Workbench& bench, Shard& shard, Range bytes, std::byte* target) {
  if (shard.tryToRead(bytes, target, WaitingKernel::Start::IfNeeded)) return;
  download(bench, shard, bytes, [&](Range chunk, const std::byte* slot) {
    parallelCopy(target + (chunk.begin - bytes.begin), slot, chunk.size());
  });
}

void writeStaged(Workbench& bench, Shard& shard, Range bytes, const std::byte* source) {
  upload(bench, shard, bytes, [&](Range chunk, std::byte* slot) {
    parallelCopy(slot, source + (chunk.begin - bytes.begin), chunk.size());
  });
}

}  // namespace vma

// A partition on a card that runs kernels. A batch goes there in chunks that fit the lane's scratch
// memory. lib/table/kernels/batches.cl says what each launch does.
#include <bit>

#include "engine/operation.h"
#include "engine/pinned.h"
#include "table/partition.h"

namespace vma::table {
namespace {

using Scratch = Workbench::Scratch;

/// Small enough that the host and the link overlap within a batch of a million.
constexpr u64 kMostKeyBytesInChunk = 2 * kMiB;
/// Up to here a lookup is one launch, which finds its keys in mapped memory.
constexpr u64 kMostKeysInShortBatch = 4096;
/// The host copies so many bytes out of mapped memory sooner than the driver accepts a copy.
constexpr u64 kMostMappedInPlaceOfDma = 32 * kKiB;
/// A write needs less than this of its workspace for each key.
constexpr u64 kWorkspacePerKey = 64;
constexpr u64 kMostBytesInGroup = 16 * kKiB;
/// Some 4 ms of work.
constexpr u64 kRowsIndexedPerUnit = 128 * kKiB;
constexpr u64 kTallyBytes = 16;
/// The zero kernel writes no less.
constexpr u64 kLengthBytes = 16;

// These two mirror lib/table/kernels/.
struct Layout {
  u64 seed;
  u64 probeMask;
  u32 rowBytes;
  u32 keyOffset;
  u32 keyBytes;
  u32 rowsPerSlab;
  u32 rowCapacity;
  u32 buckets;
  u32 bucketsPerSlab;
  u32 firstIndexSlab;
};
static_assert(sizeof(Layout) == 48, "index.cl checks the same size");

struct Batch {
  u32 count = 0;
  u32 itemBytes = 0;
  u32 keyOffset = 0;
  u32 itemsPerGroup = 0;
  u32 setSlots = 0;
  u32 fieldOffset = 0;
  u32 fieldBytes = 0;
  u32 firstRow = 0;
};
static_assert(sizeof(Batch) == 32, "batches.cl checks the same size");

constexpr u32 narrow(u64 value) {
  return static_cast<u32>(value);
}

constexpr const Buffer* kNoBuffer = nullptr;

bool isPinned(const std::byte* first, u64 bytes) {
  return PinnedRegion::find({first, bytes}) != nullptr;
}

/// As `Workbench::pipeline`, with each chunk as a range of the selection.
template <typename Issue, typename Collect>
void forEachChunk(Workbench& bench, u64 count, u64 chunkSize, Issue issue, Collect collect) {
  if (chunkSize == 0) throw Error(Code::Unsupported, "A row is too large for this card's buffers");
  const auto chunkAt = [&](u64 number) {
    return Range{number * chunkSize, std::min((number + 1) * chunkSize, count)};
  };
  bench.pipeline(
      divideUp(count, chunkSize), [&](u64 number, Bytes slot) { issue(chunkAt(number), slot); },
      [&](u64 number, Bytes slot) { collect(chunkAt(number), slot); });
}

class CardPartition final : public Partition {
 public:
  CardPartition(Shard& rows, const RowFormat& format, Kernels kernels)
      : Partition(rows, format),
        kernels_(std::move(kernels)),
        smallestGroup_(std::ranges::min(kernels_, {}, &Build::groupSize).groupSize),
        lengthOnCard_(card().device()->allocate(kLengthBytes)) {
    runOn(card().store(),
          [&](Workbench& bench) { bench.stream().zero(*lengthOnCard_, kLengthBytes); });
  }

  void lookUp(Workbench& bench, const Items& keys, Selection selection,
              const Answer& answer) override {
    if (selection.count == 1 && answer.kind != Answer::Values::RowNumbers) {
      return lookUpByCopies(bench, keys, selection.positionOf(0), answer);
    }
    const u64 valueBytes = answer.valueBytes(format());
    const bool isDirect =
        valueBytes > 0 && selection.isRun() && isPinned(answer.values.data(), answer.values.size());
    const u64 stagedBytes = keys.bytes + 1 + (isDirect ? 0 : valueBytes);
    const u64 chunkSize =
        std::min({bench.slotBytes() / stagedBytes, kMostKeyBytesInChunk / keys.bytes,
                  bench.scratchBytes(Scratch::Values) / std::max<u64>(valueBytes, 1)});

    const bool isShort = bench.isForShortWork() &&
                         selection.count <= std::min(chunkSize, kMostKeysInShortBatch) &&
                         selection.count * keys.bytes <= Workbench::kMappedBytes;
    const u64 mostMapped = isDirect ? kMostMappedInPlaceOfDma : Workbench::kMappedBytes;
    const auto placeOf = [&](Scratch scratch, bool mayBeMapped) -> Buffer& {
      Buffer* mapped = mayBeMapped ? bench.mapped(scratch) : nullptr;
      return mapped != nullptr ? *mapped : bench.scratch(scratch);
    };
    Buffer& keysOnCard = placeOf(Scratch::Indices, isShort);
    Buffer& found = placeOf(Scratch::Workspace, isShort);
    Buffer& values =
        placeOf(Scratch::Values, isShort && selection.count * valueBytes <= mostMapped);
    const auto isMapped = [](const Buffer& buffer) { return !buffer.mappedBytes().empty(); };
    const bool stagesValues = valueBytes > 0 && (!isDirect || isMapped(values));
    // A slot has a chunk's keys, then its flags, then its values.
    const auto onHost = [&](const Buffer& buffer, Bytes slot, u64 bytesBefore) {
      return isMapped(buffer) ? buffer.mappedBytes().data() : slot.data() + chunkSize * bytesBefore;
    };

    const auto issue = [&](Range chunk, Bytes slot) {
      Stream& stream = bench.stream();
      selection.pack(keys, chunk, onHost(keysOnCard, slot, 0));
      if (!isMapped(keysOnCard)) {
        stream.write(keysOnCard, 0, slot.data(), {chunk.size() * keys.bytes});
      }
      const auto valuesIf = [&](Answer::Values kind) {
        return answer.kind == kind ? &values : kNoBuffer;
      };
      launch(stream, "look_up", batchOf(chunk.size(), keys.bytes),
             {&keysOnCard, &found, valuesIf(Answer::Values::Rows),
              valuesIf(Answer::Values::RowNumbers)});
      if (!isMapped(found)) stream.read(found, 0, onHost(found, slot, keys.bytes), {chunk.size()});
      if (valueBytes == 0 || isMapped(values)) return;
      std::byte* target = stagesValues
                              ? onHost(values, slot, keys.bytes + 1)
                              : &answer.values[selection.positionOf(chunk.begin) * valueBytes];
      stream.read(values, 0, target, {chunk.size() * valueBytes});
    };
    const auto collect = [&](Range chunk, Bytes slot) {
      selection.unpack(onHost(found, slot, keys.bytes), chunk, 1, answer.found.data());
      if (!stagesValues) return;
      selection.unpack(onHost(values, slot, keys.bytes + 1), chunk, valueBytes,
                       answer.values.data());
    };
    askJobsForRoom(bench);
    forEachChunk(bench, selection.count, chunkSize, issue, collect);
  }

  void checkReach(u64 rowCapacity, Storage* newIndex) override {
    const Shard& next = newIndex != nullptr ? newIndex->shards().front() : index();
    const u64 slabs = divideUp(rowCapacity, rows().slabLength()) + next.slabs().buffers.size();
    if (slabs <= kernels_.back().slabs) return;
    throw Error(Code::OutOfMemory, "The table doesn't fit on its cards:\n  " + card().info().name +
                                       ": " + std::to_string(slabs) + " buffers needed, and " +
                                       std::to_string(kernels_.back().slabs) + " fit in a launch");
  }

 private:
  void putRows(Workbench& bench, const Items& rows, Selection selection) override {
    const bool isDirect = selection.isRun() && isPinned(rows.first, rows.count * rows.bytes);
    const u64 room = isDirect ? bench.scratchBytes(Scratch::Values) : stagingFor(bench);
    Buffer& items = bench.scratch(Scratch::Values);
    writeChunks(bench, selection, room / rows.bytes, [&](Range chunk, std::byte* staging) {
      if (!isDirect) selection.pack(rows, chunk, staging);
      const std::byte* source = isDirect ? rows.at(selection.positionOf(chunk.begin)) : staging;
      bench.stream().write(items, 0, source, {chunk.size() * rows.bytes});
      Batch batch = batchOf(chunk.size(), rows.bytes);
      batch.keyOffset = format().keyOffset;
      Buffer& workspace = matchKeys(bench, batch, items, 1);
      launch(bench.stream(), "write_rows", batch, {&items, &workspace, lengthOnCard_.get()});
    });
  }

  void addToRows(Workbench& bench, const Items& keys, Selection selection, algorithms::Field field,
                 const Items& deltas) override {
    const u64 most = stagingFor(bench) / (keys.bytes + deltas.bytes);
    writeChunks(bench, selection, most, [&](Range chunk, std::byte* staging) {
      Buffer& items = send(bench, keys, selection, chunk, staging, Scratch::Indices);
      staging += chunk.size() * keys.bytes;
      Buffer& terms = send(bench, deltas, selection, chunk, staging, Scratch::Values);
      Batch batch = batchOf(chunk.size(), keys.bytes);
      batch.fieldOffset = field.offset;
      batch.fieldBytes = field.bytes;
      Buffer& workspace = matchKeys(bench, batch, items, 3, &terms);
      launch(bench.stream(), "write_rows", batch, {&items, &workspace, lengthOnCard_.get()});
    });
  }

  void removeRows(Workbench& bench, const Items& keys, Selection selection) override {
    const u64 most = stagingFor(bench) / keys.bytes;
    writeChunks(bench, selection, most, [&](Range chunk, std::byte* staging) {
      Stream& stream = bench.stream();
      Buffer& items = send(bench, keys, selection, chunk, staging, Scratch::Indices);
      const Batch batch = batchOf(chunk.size(), keys.bytes);
      Buffer& workspace = matchKeys(bench, batch, items, 2);
      launch(stream, "remove_entries", batch, {&workspace, lengthOnCard_.get()});
      const Build& build = kernels_.front();
      const std::array<KernelArgument, 2> arguments{byValue(batch), &workspace};
      stream.launch(*build.program, "list_holes", arguments, gridFor(build, batch));
      launch(stream, "fill_holes", batch, {&workspace, lengthOnCard_.get()});
    });
  }

  // Lookups get onto the card between two launches.
  void fillIndex(Workbench& bench, const Shard& index) override {
    const u64 most = kRowsIndexedPerUnit * card().info().computeUnits;
    for (u64 first = 0; first < length(); first += most) {
      const Batch batch{.count = narrow(std::min(most, length() - first)),
                        .itemsPerGroup = narrow(smallestGroup_),
                        .firstRow = narrow(first)};
      launchWith(index, bench.stream(), "index_rows", batch, {});
      bench.finish();
    }
  }

  void recoverLength(Workbench& bench) override {
    writeChunks(bench, {1, {}}, 1, [](Range /*chunk*/, std::byte* /*staging*/) {});
  }

  /// What a slot leaves to a write's items. The length comes back in the rest.
  static u64 stagingFor(const Workbench& bench) { return bench.slotBytes() - kLengthBytes; }

  /// `issue(chunk, staging)` issues the commands for at most `most` items.
  template <typename Issue>
  void writeChunks(Workbench& bench, Selection selection, u64 most, Issue issue) {
    const u64 byWorkspace = bench.scratchBytes(Scratch::Workspace) / kWorkspacePerKey;
    askJobsForRoom(bench);
    forEachChunk(
        bench, selection.count, std::min(most, std::bit_floor(byWorkspace)),
        [&](Range chunk, Bytes slot) {
          issue(chunk, slot.data());
          bench.stream().read(*lengthOnCard_, 0, &slot[stagingFor(bench)], {sizeof(u32)});
        },
        [&](Range /*chunk*/, Bytes slot) {
          u32 length = 0;
          std::memcpy(&length, &slot[stagingFor(bench)], sizeof length);
          setLength(length);
        });
  }

  static Buffer& send(Workbench& bench, const Items& items, Selection selection, Range chunk,
                      std::byte* staging, Scratch scratch) {
    selection.pack(items, chunk, staging);
    bench.stream().write(bench.scratch(scratch), 0, staging, {chunk.size() * items.bytes});
    return bench.scratch(scratch);
  }

  /// Returns the workspace, of which it first zeroes so many words for each slot of the set.
  Buffer& matchKeys(Workbench& bench, const Batch& batch, const Buffer& items, u64 wordsPerSlot,
                    const Buffer* deltas = nullptr) {
    Buffer& workspace = bench.scratch(Scratch::Workspace);
    bench.stream().zero(workspace, kTallyBytes + wordsPerSlot * batch.setSlots * sizeof(u32));
    launch(bench.stream(), "match_keys", batch, {&items, &workspace, deltas});
    return workspace;
  }

  void askJobsForRoom(const Workbench& bench) const {
    if (bench.isForShortWork() && card().compute().isInUse()) {
      card().contention().noteBatchBesideJob();
    }
  }

  Batch batchOf(u64 count, u64 itemBytes) const {
    const u64 items = std::clamp<u64>(kMostBytesInGroup / format().rowBytes, 1, smallestGroup_);
    return {.count = narrow(count),
            .itemBytes = narrow(itemBytes),
            .itemsPerGroup = narrow(std::min(items, count)),
            .setSlots = narrow(std::bit_ceil(std::max<u64>(2 * count, 4)))};
  }

  static Grid gridFor(const Build& build, const Batch& batch) {
    return {divideUp(batch.count, batch.itemsPerGroup), build.groupSize};
  }

  void launch(Stream& stream, const char* kernel, const Batch& batch,
              std::initializer_list<const Buffer*> buffers) const {
    launchWith(index(), stream, kernel, batch, buffers);
  }

  void launchWith(const Shard& index, Stream& stream, const char* kernel, const Batch& batch,
                  std::initializer_list<const Buffer*> buffers) const {
    const Layout layout{format().seed,
                        format().probeMask,
                        format().rowBytes,
                        format().keyOffset,
                        format().keyBytes,
                        narrow(rows().slabLength()),
                        narrow(std::min(capacity(), kMostRows)),
                        narrow(index.capacity()),
                        narrow(index.slabLength()),
                        narrow(rows().slabs().buffers.size())};
    const std::vector<Buffer*> slabs = slabsOf(rows(), index);
    const Build& build = *std::ranges::lower_bound(kernels_, slabs.size(), {}, &Build::slabs);
    std::vector<KernelArgument> arguments;
    arguments.reserve(build.slabs + 2 + buffers.size());
    arguments.assign(slabs.begin(), slabs.end());
    arguments.resize(build.slabs, kNoBuffer);
    arguments.insert(arguments.end(), {byValue(layout), byValue(batch)});
    arguments.insert(arguments.end(), buffers.begin(), buffers.end());
    stream.launch(*build.program, kernel, arguments, gridFor(build, batch));
  }

  const Kernels kernels_;
  const u64 smallestGroup_;
  /// The kernel that changes the rows changes this too, so it is right whichever command fails.
  const std::unique_ptr<Buffer> lengthOnCard_;
};

}  // namespace

std::unique_ptr<Partition> makeCardPartition(Shard& rows, const RowFormat& format,
                                             Kernels kernels) {
  return std::make_unique<CardPartition>(rows, format, std::move(kernels));
}

}  // namespace vma::table

#include "job/relay.h"

#include <algorithm>
#include <cstring>

#include "job/array_range.h"

namespace vma::job {
namespace {

/// One card sends a chunk while the other receives the one before, so a relay wants several.
constexpr u64 kChunksWanted = 8;
constexpr u64 kShortestChunk = kMiB;

/// A move, or part of one, in bytes.
struct Copy {
  const Buffer* source = nullptr;
  Range bytes;
  Buffer* target = nullptr;
  u64 offset = 0;
};

Copy resolve(const Context& context, const Card& from, const Move& move, u64 elementBytes) {
  Extent extent;
  require(move.extent.size() == sizeof extent, "an extent of three 64-bit words");
  std::memcpy(&extent, move.extent.data(), sizeof extent);
  const auto bytesFrom = [&](u64 start) {
    return Range{start, start + extent.count}.times(elementBytes);
  };
  const Range source = bytesFrom(extent.sourceStart);
  const Range target = bytesFrom(extent.targetStart);
  return {&context.bufferOn(from, move.source, source), source,
          &context.buffer(move.target, target), target.begin};
}

std::vector<Copy> cutIntoChunks(std::span<const Copy> copies, u64 chunkBytes) {
  std::vector<Copy> chunks;
  for (const Copy& copy : copies) {
    for (const Range bytes : cutInto(copy.bytes, chunkBytes)) {
      const u64 before = bytes.begin - copy.bytes.begin;
      chunks.push_back({copy.source, bytes, copy.target, copy.offset + before});
    }
  }
  return chunks;
}

/// The sender's staging holds the chunks, and the receiver's own stream does all the writing.
void sendChunks(Workbench& sender, std::span<const Copy> chunks, Stream& receiver) {
  const auto send = [&](u64 number, Bytes slot) {
    const Copy& chunk = chunks[number];
    sender.stream().read(*chunk.source, chunk.bytes.begin, slot.data(), {chunk.bytes.size()});
  };
  const auto receive = [&](u64 number, Bytes slot) {
    const Copy& chunk = chunks[number];
    receiver.write(*chunk.target, chunk.offset, slot.data(), {chunk.bytes.size()});
    receiver.finish();
  };
  sender.pipeline(chunks.size(), send, receive);
}

}  // namespace

Command copyExtents(std::vector<Move> moves, u64 elementBytes) {
  return [moves = std::move(moves), elementBytes](Context& context) {
    for (const Move& move : moves) {
      const Copy copy = resolve(context, context.card, move, elementBytes);
      if (copy.bytes.empty()) continue;
      context.stream().copy(*copy.source, copy.bytes, *copy.target, copy.offset);
    }
  };
}

Command relay(Card& from, std::vector<Move> moves, u64 elementBytes) {
  require(elementBytes > 0, "a size of element");
  return [&from, moves = std::move(moves), elementBytes](Context& context) {
    std::vector<Copy> copies;
    u64 total = 0;
    for (const Move& move : moves) {
      const u64 size = copies.emplace_back(resolve(context, from, move, elementBytes)).bytes.size();
      if (move.source.shard != nullptr) move.source.shard->bytesFrom += size;
      if (move.target.shard != nullptr) move.target.shard->bytesTo += size;
      total += size;
    }
    if (total == 0) return;

    // The other card's lane is not to wait for this one's kernels.
    context.bench.finish();
    runOn(from.download(), [&](Workbench& sender) {
      const u64 wanted = std::max({total / kChunksWanted, kShortestChunk, elementBytes});
      const u64 chunkBytes = wholeUnitsWithin(std::min(wanted, sender.slotBytes()), elementBytes);
      sendChunks(sender, cutIntoChunks(copies, chunkBytes), context.stream());
    });
  };
}

}  // namespace vma::job

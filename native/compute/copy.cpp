#include "compute/copy.h"

#include "base/error.h"
#include "compute/desk.h"
#include "compute/scratch.h"

namespace vma::compute {
namespace {

Range bytesOf(u64 begin, u64 count, u64 elementBytes) {
  return Range{begin, begin + count}.times(elementBytes);
}

/// Blocks of a copy's elements, counted from 0, so ordered that none overwrites a later one's
/// source.
std::vector<Range> blocksOf(Range source, Range target, u64 elementBytes) {
  std::vector<Range> blocks = cutInto({0, source.size()}, blockSizeFor(elementBytes));
  if (target.begin > source.begin) std::ranges::reverse(blocks);
  return blocks;
}

Range within(Range whole, Range block) {
  return {whole.begin + block.begin, whole.begin + block.end};
}

bool overlap(const Part& a, const Part& b) {
  return a.shard == b.shard && a.local.begin < b.local.end && b.local.begin < a.local.end;
}

void copyDirectly(Stream& stream, const Part& source, const Part& target) {
  const u64 elementBytes = source.elementBytes();
  for (u64 done = 0; done < source.local.size();) {
    const Piece from = source.pieceAt(done);
    const Piece to = target.pieceAt(done);
    const u64 count = std::min(from.count, to.count);
    stream.copy(*from.slab, bytesOf(from.begin, count, elementBytes), *to.slab,
                to.begin * elementBytes);
    done += count;
  }
}

void copyOnCards(const std::vector<Part>& sources, const std::vector<Part>& targets) {
  Scratch scratch;
  std::vector<Scratch::Ticket> buffers(sources.size());
  for (u64 n = 0; n < sources.size(); ++n) {
    if (!overlap(sources[n], targets[n])) continue;
    const u64 elementBytes = sources[n].elementBytes();
    const u64 count = std::min(sources[n].local.size(), blockSizeFor(elementBytes));
    buffers[n] = scratch.plan(sources[n].card(), count * elementBytes);
  }
  scratch.take("The scratch memory for an overlapping copy");

  inParallel(sources.size(), [&](u64 n) {
    const Part& source = sources[n];
    const Part& target = targets[n];
    Desk desk(source.card());
    if (overlap(source, target)) {
      for (const Range block : blocksOf(source.local, target.local, source.elementBytes())) {
        Buffer& buffer = scratch[buffers[n]];
        copyOut(desk.stream(), source.narrowedTo(within(source.local, block)), buffer);
        copyIn(desk.stream(), buffer, target.narrowedTo(within(target.local, block)));
      }
    } else {
      copyDirectly(desk.stream(), source, target);
    }
    desk.finish();
  });
}

void copyThroughHost(const Slice& source, const Slice& target) {
  std::vector<std::byte> bytes;
  for (const Range block : blocksOf(source.elements, target.elements, source.elementBytes())) {
    bytes.resize(block.size() * source.elementBytes());
    source.narrowedTo(within(source.elements, block)).read(bytes);
    target.narrowedTo(within(target.elements, block)).write(bytes);
  }
}

}  // namespace

void copy(const Slice& source, const Slice& target) {
  require(source.size() == target.size() && source.elementBytes() == target.elementBytes(),
          "slices of one size");
  if (source.storage == target.storage && source.elements.begin == target.elements.begin) return;
  if (lieAlongside(source, target)) {
    copyOnCards(source.parts(), target.parts());
  } else {
    copyThroughHost(source, target);
  }
}

void copyOut(Stream& stream, const Part& source, Buffer& target) {
  const u64 elementBytes = source.elementBytes();
  for (const Piece& piece : source.pieces()) {
    stream.copy(*piece.slab, bytesOf(piece.begin, piece.count, elementBytes), target,
                piece.before * elementBytes);
  }
}

void copyIn(Stream& stream, const Buffer& source, const Part& target) {
  const u64 elementBytes = target.elementBytes();
  for (const Piece& piece : target.pieces()) {
    stream.copy(source, bytesOf(piece.before, piece.count, elementBytes), *piece.slab,
                piece.begin * elementBytes);
  }
}

}  // namespace vma::compute

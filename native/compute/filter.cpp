#include <numeric>

#include "compute/select.h"
#include "compute/sweep.h"
#include "paging/batch_transfer.h"

namespace vma::compute {
namespace {

/// Bounds the list of indices that a step through the host makes.
constexpr u64 kMostElementsInStep = u64{1} << 22;

/// Returns false if the array turns out not to hold the matches that were counted.
bool compact(Sweep& sweep, const Sweep::Plan& plan, std::span<const Slot> counts,
             const Part& target) {
  const std::vector<Slot> shares = sharesOf(counts);
  const std::vector<Piece> pieces = target.pieces();
  return sweep.deal(plan, shares, [&](const Sweep::Launch& launch) {
    const Slot& last = shares[launch.before + launch.segments - 1];
    for (const Piece& piece : pieces) {
      // A launch without matches touches a window only at its edge, and still checks its count.
      const Range window{piece.before, piece.before + piece.count};
      if (shares[launch.before].x > window.end || last.x + last.y < window.begin) continue;
      sweep.start(Sweep::Kernels::Compact, "copy_matches", launch, {byValue(window), piece.slab});
    }
  });
}

u64 totalOf(std::span<const Slot> counts) {
  const auto add = [](u64 total, const Slot& count) { return total + count.x; };
  return std::accumulate(counts.begin(), counts.end(), u64{0}, add);
}

u64 copyOnCard(const Query& query, const Part& source, const Part& target,
               std::span<const u32> counted) {
  Sweep sweep(query, source);
  const Sweep::Plan plan = sweep.plan(source.local);
  std::vector<Slot> counts;
  for (const u32 count : counted) {
    counts.push_back({count, 0});
  }
  const bool isPlausible = counts.size() == plan.back().before + plan.back().segments &&
                           totalOf(counts) <= target.local.size();
  if (isPlausible && compact(sweep, plan, counts, target)) return totalOf(counts);

  counts = countSegments(sweep, plan, 0).results;
  if (totalOf(counts) <= target.local.size()) compact(sweep, plan, counts, target);
  return totalOf(counts);
}

/// The cards find and gather the matches, so that only those cross the link.
u64 copyThroughHost(const Query& query, const Slice& target) {
  Storage& storage = *query.slice.storage;
  const u64 blockSize = blockSizeFor(query.slice.elementBytes());
  std::vector<std::byte> block;
  u64 total = 0;
  Query step = query;
  for (const Range elements : cutInto(query.slice.elements, kMostElementsInStep)) {
    step.slice.elements = elements;
    const std::vector<u64> found = findMatches(step, elements.size(), Surplus::Refuse);
    const u64 start = total;
    total += found.size();
    if (total > target.size()) continue;
    for (const Range some : cutInto({0, found.size()}, blockSize)) {
      const IndexList indices = std::span(found).subspan(some.begin, some.size());
      block.resize(some.size() * query.slice.elementBytes());
      planGather(storage, std::make_shared<IndexBatch>(storage, indices), block)->run();
      target.narrowedTo({start + some.begin, start + some.end}).write(block);
    }
  }
  return total;
}

}  // namespace

u64 copyMatches(const Query& query, const Slice& target, std::span<const u32> counted) {
  require(target.storage != query.slice.storage && target.elements.begin == 0 &&
              target.elementBytes() == query.slice.elementBytes(),
          "another array of such elements");
  const std::optional<Part> from = query.slice.soleKernelPart();
  const std::optional<Part> to = target.soleKernelPart();
  if (from && to && &from->card() == &to->card()) return copyOnCard(query, *from, *to, counted);
  return copyThroughHost(query, target);
}

}  // namespace vma::compute

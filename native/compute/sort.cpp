// Each card sorts copies of its elements in runs that fit one buffer. A lone run, which is the
// usual case, is copied back on its card. Several are merged.
#include "compute/sort.h"

#include <array>

#include "compute/copy.h"
#include "compute/programs.h"
#include "compute/radix_sort.h"
#include "compute/scratch.h"

namespace vma::compute {
namespace {

constexpr const char* kPurpose = "The scratch memory for sort";
/// Where a merge is needed anyway, shorter runs save scratch memory.
constexpr u64 kLongestMergedRun = u64{1} << 28;
constexpr u64 kMostWordsInLaunch = u64{1} << 30;

using Ticket = Scratch::Ticket;
using Side = RadixSorter::Side;

u64 longestRun(const Part& part, u64 bytesEach) {
  return std::clamp<u64>(part.card().info().maxBufferBytes / bytesEach, 1, RadixSorter::kMostKeys);
}

/// Bare scalars need no indices, and where they lie in one slab they are one side of the passes.
void sortScalars(const Part& part, const Field& field, bool descending) {
  Card& card = part.card();
  const u64 length = part.local.size();
  const Piece piece = part.pieceAt(0);
  const bool isInOneSlab = piece.count == length;
  const auto sorter = RadixSorter::forScalars(card, field, descending);

  Scratch scratch;
  const Ticket counts = scratch.plan(card, RadixSorter::countsBytes(length));
  const Ticket other = scratch.plan(card, length * field.bytes);
  const Ticket gathered = isInOneSlab ? other : scratch.plan(card, length * field.bytes);
  scratch.take(kPurpose);

  Desk desk(card);
  Side from = isInOneSlab ? Side{piece.slab, piece.begin} : Side{&scratch[gathered]};
  Side to{&scratch[other]};
  if (!isInOneSlab) copyOut(desk.stream(), part, *from.keys);
  sorter.sort(desk, from, to, scratch[counts], length, field.bytes);
  if (from.keys != piece.slab) copyIn(desk.stream(), *from.keys, part);
  desk.finish();
}

/// Sorts one shard's runs, which share their temporary memory.
class RunSorter {
 public:
  RunSorter(Scratch& scratch, const Part& part, u64 runLength, const Field& field, Order order)
      : scratch_(scratch), part_(part), field_(field), order_(order) {
    Card& card = part.card();
    for (const Range local : cutInto(part.local, runLength)) {
      planned_.push_back({part.narrowedTo(local),
                          scratch.plan(card, local.size() * part.elementBytes()),
                          scratch.plan(card, local.size() * sizeof(u32))});
    }
    const u64 longest = planned_[0].part.local.size();
    if (part.isOnHost()) {
      temporary_ = {scratch.plan(card, longest * sizeof(Slot))};
      return;
    }
    temporary_ = {scratch.plan(card, longest * sizeof(u32)),
                  scratch.plan(card, longest * sizeof(u32)),
                  scratch.plan(card, longest * sizeof(u32)),
                  scratch.plan(card, RadixSorter::countsBytes(longest))};
  }

  /// These two need the scratch memory to be taken.
  std::vector<Run> runs() const {
    std::vector<Run> all;
    all.reserve(planned_.size());
    for (const auto& [part, elements, indices] : planned_) {
      all.push_back({part, &scratch_[elements], &scratch_[indices]});
    }
    return all;
  }

  void sort(Desk& desk) const {
    for (const Run& run : runs()) {
      if (part_.isOnHost()) {
        sortOnHost(run);
      } else {
        sortOnCard(desk, run);
      }
    }
  }

 private:
  struct PlannedRun {
    Part part;
    Ticket elements;
    Ticket indices;
  };

  void sortOnHost(const Run& run) const {
    const u64 elementBytes = part_.elementBytes();
    const auto elementAt = [&](u64 n) {
      const Piece piece = run.part.pieceAt(n);
      return piece.slab->hostBytes().data() + piece.begin * elementBytes;
    };
    const std::span ranks(reinterpret_cast<Slot*>(scratch_[temporary_[0]].hostBytes().data()),
                          run.part.local.size());
    for (u64 n = 0; n < ranks.size(); ++n) {
      ranks[n] = {order_.rankOf(field_.load(elementAt(n)), field_), n};
    }
    std::ranges::sort(ranks, {}, [](const Slot& slot) { return std::pair(slot.x, slot.y); });
    for (u64 place = 0; place < ranks.size(); ++place) {
      const auto index = static_cast<u32>(ranks[place].y);
      std::memcpy(&run.indices->hostBytes()[place * sizeof index], &index, sizeof index);
      std::memcpy(&run.elements->hostBytes()[place * elementBytes], elementAt(index), elementBytes);
    }
  }

  void sortOnCard(Desk& desk, const Run& run) const {
    const auto kernels = elementKernels(part_.card());
    const auto sorter = RadixSorter::forPairs(part_.card());
    const auto length = static_cast<u32>(run.part.local.size());
    const std::vector<Piece> pieces = run.part.pieces();
    Buffer& counts = scratch_[temporary_[3]];
    Side from{&scratch_[temporary_[0]], 0, run.indices};
    Side to{&scratch_[temporary_[1]], 0, &scratch_[temporary_[2]]};
    if (field_.bytes % 2 == 1) std::swap(from, to);  // So that the indices end in the run's buffer.

    for (const Piece& piece : pieces) {
      desk.launch(*kernels, "take_low_ranks",
                  {piece.slab, byValue(argumentOf(part_, piece)), byValue(field_), byValue(order_),
                   from.keys, from.indices},
                  divideUp(piece.count, Desk::kGroup));
    }
    sorter.sort(desk, from, to, counts, length, std::min<u64>(field_.bytes, sizeof(u32)));
    if (field_.bytes == 8) {
      for (const Piece& piece : pieces) {
        desk.launch(*kernels, "take_high_ranks",
                    {piece.slab, byValue(argumentOf(part_, piece)), byValue(field_),
                     byValue(order_), from.keys, from.indices, byValue(length)},
                    divideUp(length, Desk::kGroup));
      }
      sorter.sort(desk, from, to, counts, length, sizeof(u32));
    }

    const u64 wordBytes = u64{1} << std::min(std::countr_zero(part_.elementBytes()), 4);
    const Range allWords{0, length * part_.elementBytes() / wordBytes};
    for (const Piece& piece : pieces) {
      for (const Range words : cutInto(allWords, kMostWordsInLaunch)) {
        desk.launch(*kernels, "arrange_elements",
                    {piece.slab, byValue(argumentOf(part_, piece)), run.indices, byValue(length),
                     run.elements, byValue(words.begin)},
                    divideUp(words.size(), Desk::kGroup));
      }
    }
  }

  const Scratch& scratch_;
  Part part_;
  Field field_;
  Order order_;
  std::vector<PlannedRun> planned_;
  std::array<Ticket, 4> temporary_{};
};

void sortInRuns(const Slice& slice, const Field& field, const Order& order) {
  const std::vector<Part> parts = slice.parts();
  const u64 bytesEach = std::max<u64>(slice.elementBytes(), sizeof(u32));
  const bool isOneRun = parts.size() == 1 && slice.size() <= longestRun(parts[0], bytesEach);
  Scratch scratch;
  std::vector<RunSorter> sorters;
  for (const Part& part : parts) {
    const u64 merged = std::min(longestRun(part, bytesEach), kLongestMergedRun);
    sorters.emplace_back(scratch, part, isOneRun ? slice.size() : merged, field, order);
  }
  scratch.take(kPurpose);

  inParallel(parts.size(), [&](u64 n) {
    Desk desk(parts[n].card());
    sorters[n].sort(desk);
    if (isOneRun) copyIn(desk.stream(), *sorters[n].runs()[0].elements, parts[n]);
    desk.finish();
  });
  if (isOneRun) return;

  std::vector<Run> runs;
  for (const RunSorter& sorter : sorters) {
    std::ranges::copy(sorter.runs(), std::back_inserter(runs));
  }
  merge(runs, field, order, slice);
}

}  // namespace

void sort(const Slice& slice, const Field& field, bool descending) {
  if (slice.size() < 2) return;
  const std::optional<Part> part = slice.soleKernelPart();
  if (part && field.bytes == slice.elementBytes() && slice.size() >= kLongJob &&
      slice.size() <= longestRun(*part, field.bytes)) {
    sortScalars(*part, field, descending);
  } else {
    sortInRuns(slice, field, Order(field, descending, Order::Nans::Last));
  }
}

}  // namespace vma::compute

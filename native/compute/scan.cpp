// The cards add up each segment, those sums become carries, and the cards scan each segment from
// its carry. Where pages interleave across cards, a segment is a page, and the host finds the
// carries.
#include "compute/scan.h"

#include <deque>

#include "compute/programs.h"
#include "compute/sweep.h"

namespace vma::compute {
namespace {

/// The sums of shorter pages would outweigh the elements.
constexpr u64 kShortestPage = 32;
/// Bounds the host memory for the pages' sums.
constexpr u64 kMostPagesInStep = u64{1} << 20;

void scanOnHost(const Slice& slice, const Field& field, bool inclusive) {
  const u64 elementBytes = slice.elementBytes();
  std::vector<std::byte> block;
  u64 sum = 0;
  for (const Range elements : cutInto(slice.elements, blockSizeFor(elementBytes))) {
    block.resize(elements.size() * elementBytes);
    slice.narrowedTo(elements).read(block);
    for (u64 at = 0; at < block.size(); at += elementBytes) {
      const u64 before = sum;
      sum = field.addTerms(sum, field.termOf(field.load(&block[at])));
      field.store(&block[at], field.bitsOfSum(inclusive ? sum : before));
    }
    slice.narrowedTo(elements).write(block);
  }
}

/// Returns false, and has done nothing, if the board has no room for all the segments.
bool scanOnOneCard(const Query& query, const Part& part, u32 inclusive) {
  using Kernels = Sweep::Kernels;
  Sweep sweep(query, part);
  Sweep::Plan plan = sweep.plan(part.local);
  const auto segments = static_cast<u32>(plan.back().before + plan.back().segments);
  if (segments > Desk::kSlots) return false;
  for (Sweep::Launch& launch : plan) {
    launch.cut.firstSlot = static_cast<u32>(launch.before);
    sweep.start(Kernels::Reduce, "sum_matches", launch, {});
  }
  sweep.desk().stream().mark();
  sweep.start(Kernels::Scan, "add_up_segments", {plan[0].slab, plan[0].cut, 1, 0},
              {byValue(segments)});
  for (const Sweep::Launch& launch : plan) {
    sweep.start(Kernels::Scan, "scan_segments", launch, {byValue(inclusive)});
  }
  sweep.desk().finish();
  return true;
}

/// One part's two passes. Between them, its slots change from sums into carries.
struct Passes {
  Passes(const Query& query, const Part& part) : sweep(query, part) {}

  Sweep sweep;
  Sweep::Plan plan;
  std::vector<Slot> slots;
  u64 nextSlot = 0;
};

/// Returns the carry for what follows.
u64 scanOnCards(const Query& query, u64 carry, u32 inclusive) {
  Storage& storage = *query.slice.storage;
  const std::vector<Part> parts = query.slice.parts();
  std::deque<Passes> all;
  std::vector<Passes*> byShard(storage.shards().size());
  for (const Part& part : parts) {
    byShard[part.shard->number()] = &all.emplace_back(query, part);
  }

  inParallel(parts.size(), [&](u64 n) {
    Sweep& sweep = all[n].sweep;
    sweep.prepare(Sweep::Kernels::Scan);
    all[n].plan = parts.size() == 1 ? sweep.plan(parts[n].local)
                                    : sweep.plan(parts[n].local, storage.geometry().pageSize);
    all[n].slots = sweep.survey("sum_matches", all[n].plan).results;
  });

  const auto pass = [&, field = query.valueField()](Slot& slot) {
    const u64 sum = slot.x + (slot.y << 32);
    slot = {carry, 0};
    carry = field.addTerms(carry, sum);
  };
  if (parts.size() == 1) {
    std::ranges::for_each(all[0].slots, pass);
  } else {
    const Range pages = storage.geometry().pagesOf(query.slice.elements);
    for (u64 page = pages.begin; page < pages.end; ++page) {
      Passes& passes = *byShard[storage.shardOfPage(page).number()];
      pass(passes.slots[passes.nextSlot++]);
    }
  }

  inParallel(parts.size(), [&](u64 n) {
    Sweep& sweep = all[n].sweep;
    sweep.deal(all[n].plan, all[n].slots, [&](const Sweep::Launch& launch) {
      sweep.start(Sweep::Kernels::Scan, "scan_segments", launch, {byValue(inclusive)});
    });
  });
  return carry;
}

}  // namespace

void scan(const Slice& slice, const Field& field, bool inclusive) {
  const std::vector<Part> parts = slice.parts();
  const u64 pageSize = slice.storage->geometry().pageSize;
  const auto suitsKernels = [&](const Part& part) {
    const bool pagesSuit =
        pageSize >= kShortestPage && pageSize <= part.shard->slabs().elementsPerSlab;
    return canAddOn(part.card(), field) && (parts.size() == 1 || pagesSuit);
  };
  if (!std::ranges::all_of(parts, suitsKernels)) {
    scanOnHost(slice, field, inclusive);
    return;
  }

  Query query;
  query.field = field;
  query.slice = slice;
  if (parts.size() == 1 && scanOnOneCard(query, parts[0], inclusive ? 1 : 0)) return;

  u64 carry = 0;
  const u64 step = parts.size() == 1 ? slice.size() : kMostPagesInStep * pageSize;
  for (const Range elements : cutInto(slice.elements, step)) {
    query.slice = slice.narrowedTo(elements);
    carry = scanOnCards(query, carry, inclusive ? 1 : 0);
  }
}

}  // namespace vma::compute

#include "compute/select.h"
#include "compute/sweep.h"

namespace vma::compute {
namespace {

/// Up to this many matches are noted while they are counted.
constexpr u32 kFewMatches = 256;
/// A search with a limit reads this much first, and then four times as much at each step.
constexpr u64 kFirstStepBytes = 64 * kMiB;

[[noreturn]] void refuseSurplus(u64 limit) {
  throw Error(Code::OutOfRange, "More than " + std::to_string(limit) +
                                    " elements match: give find a limit, or use filter");
}

/// Appends the local indices of the plan's first `wanted` matches.
void list(Sweep& sweep, const Sweep::Plan& plan, const std::vector<Slot>& shares, u64 wanted,
          std::vector<u64>& found) {
  Scratch scratch;
  const Scratch::Ticket ticket = scratch.plan(sweep.part().card(), wanted * sizeof(u32));
  scratch.take("The list of matches");
  const Range window{0, wanted};
  sweep.deal(plan, shares, [&](const Sweep::Launch& launch) {
    if (shares[launch.before].x >= wanted) return;
    sweep.start(Sweep::Kernels::Compact, "list_matches", launch,
                {byValue(window), &scratch[ticket]});
  });

  std::vector<u32> inSlabs(wanted);
  sweep.desk().download(scratch[ticket], 0, std::as_writable_bytes(std::span(inSlabs)));
  u64 number = 0;
  for (const Sweep::Launch& launch : plan) {
    const Slot& last = shares[launch.before + launch.segments - 1];
    for (; number < std::min(last.x + last.y, wanted); ++number) {
      found.push_back(launch.cut.slabStart + inSlabs[number]);
    }
  }
}

std::vector<u64> findOnCard(const Query& query, const Part& part, u64 limit, Surplus surplus) {
  Sweep sweep(query, part);
  std::vector<u64> found;
  u64 step = divideUp(kFirstStepBytes, part.elementBytes());
  if (surplus == Surplus::Refuse) step = part.local.size();

  Range local{part.local.begin, part.local.begin};
  for (; local.end < part.local.end && found.size() < limit; step *= 4) {
    local = {local.end, std::min(local.end + step, part.local.end)};
    const Sweep::Plan plan = sweep.plan(local);
    Sweep::Survey survey = countSegments(sweep, plan, kFewMatches);
    if (survey.notes) {
      std::ranges::sort(*survey.notes, {}, &Slot::x);
      std::ranges::transform(*survey.notes, std::back_inserter(found), &Slot::x);
      continue;
    }
    const std::vector<Slot> shares = sharesOf(survey.results);
    const u64 count = shares.back().x + shares.back().y;
    if (surplus == Surplus::Refuse && count > limit) refuseSurplus(limit);
    list(sweep, plan, shares, std::min(count, limit - found.size()), found);
  }
  return found;
}

std::vector<u64> findInPart(const Query& query, const Part& part, u64 limit, Surplus surplus) {
  std::vector<u64> found;
  if (part.isOnHost()) {
    const u64 enough = surplus == Surplus::Refuse ? limit + 1 : limit;
    query.forEachMatch(part, [&](u64 index, const std::byte* /*element*/) {
      found.push_back(index);
      return found.size() < enough;
    });
  } else {
    found = findOnCard(query, part, limit, surplus);
  }
  for (u64& index : found) {
    index = part.globalIndex(index);
  }
  return found;
}

}  // namespace

std::vector<u64> findMatches(const Query& query, u64 limit, Surplus surplus) {
  const auto lists = mapParts(
      query.slice, [&](const Part& part) { return findInPart(query, part, limit, surplus); });
  std::vector<u64> all;
  for (const std::vector<u64>& list : lists) {
    const auto middle = all.insert(all.end(), list.begin(), list.end());
    std::inplace_merge(all.begin(), middle, all.end());
  }
  if (surplus == Surplus::Refuse && all.size() > limit) refuseSurplus(limit);
  all.resize(std::min<u64>(limit, all.size()));
  return all;
}

}  // namespace vma::compute

#include "compute/reduce.h"

#include "compute/programs.h"
#include "compute/sweep.h"

namespace vma::compute {
namespace {

Tally countPart(const Query& query, const Part& part) {
  Tally tally;
  if (part.isOnHost()) {
    query.forEachMatch(part, [&](u64 /*index*/, const std::byte* /*element*/) {
      ++tally.total;
      return true;
    });
    return tally;
  }
  Sweep sweep(query, part);
  for (const Slot& count : countSegments(sweep, sweep.plan(part.local), 0).results) {
    tally.total += count.x;
    tally.segments.push_back(static_cast<u32>(count.x));
  }
  return tally;
}

void add(Total& total, const Total& term, const Field& field) {
  total.low = field.addTerms(total.low, term.low);
  if (!field.isFloat()) total.high += term.high + (total.low < term.low ? 1 : 0);
}

/// `word` times 2^shift.
Total widen(u64 word, int shift, const Field& field) {
  const bool isNegative = field.kind == Kind::Signed && static_cast<std::int64_t>(word) < 0;
  const u64 high = isNegative ? ~u64{0} : 0;
  if (shift == 0) return {word, high};
  return {word << shift, high << shift | word >> (64 - shift)};
}

Total sumPart(const Query& query, const Part& part) {
  const Field field = query.valueField();
  Total total;
  if (!canAddOn(part.card(), field)) {
    query.forEachMatch(part, [&](u64 /*index*/, const std::byte* element) {
      add(total, widen(field.termOf(field.load(element)), 0, field), field);
      return true;
    });
    return total;
  }
  Sweep sweep(query, part);
  for (const Slot& sum : sweep.survey("sum_matches", sweep.plan(part.local)).results) {
    add(total, widen(sum.x, 0, field), field);
    if (sum.y != 0) add(total, widen(sum.y, 32, field), field);
  }
  return total;
}

std::optional<Ranked> bestOfPart(const Query& query, const Part& part) {
  const Field field = query.valueField();
  std::optional<Ranked> best;
  const auto consider = [&](u64 index, u64 bits) {
    const u64 rank = query.order.rankOf(bits, field);
    if (!best || rank < best->rank) best = {rank, index, bits};
  };
  if (part.isOnHost()) {
    query.forEachMatch(part, [&](u64 index, const std::byte* element) {
      consider(index, field.load(element));
      return true;
    });
  } else {
    Sweep sweep(query, part);
    for (const auto [index, bits] : sweep.survey("best_match", sweep.plan(part.local)).results) {
      if (index != Sweep::kNoMatch) consider(index, bits);
    }
  }
  if (best) best->index = part.globalIndex(best->index);
  return best;
}

}  // namespace

Tally countMatches(const Query& query) {
  auto tallies = mapParts(query.slice, [&](const Part& part) { return countPart(query, part); });
  if (tallies.size() == 1) return std::move(tallies[0]);
  Tally all;
  for (const Tally& tally : tallies) {
    all.total += tally.total;
  }
  return all;
}

Total sumMatches(const Query& query) {
  const auto sums = mapParts(query.slice, [&](const Part& part) { return sumPart(query, part); });
  Total total;
  for (const Total& sum : sums) {
    add(total, sum, query.valueField());
  }
  return total;
}

std::optional<Ranked> bestMatch(const Query& query) {
  const auto all = mapParts(query.slice, [&](const Part& part) { return bestOfPart(query, part); });
  std::optional<Ranked> best;
  for (const std::optional<Ranked>& other : all) {
    if (other && (!best || *other < *best)) best = other;
  }
  return best;
}

}  // namespace vma::compute

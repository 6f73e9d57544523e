// The k best lie in the k segments whose own bests are highest, and the k-th of those bests is a
// bar that few other elements clear. So a second pass over those segments notes little.
#include "compute/reduce.h"
#include "compute/sweep.h"

namespace vma::compute {
namespace {

constexpr u32 kRoom = Desk::kSlots - 1;
/// The notes that come back with their count, which is nearly always all of them.
constexpr u64 kLikelyNotes = 512;
/// With more segments than this to visit, one launch over the whole part is quicker.
constexpr u64 kMostVisits = 48;

/// The best k of what it was offered. The bar is the worst that can still get in.
class Podium {
 public:
  Podium(const Query& query, u64 k) : field_(query.valueField()), order_(query.order), k_(k) {
    bar_ = {field_.mask() - (field_.isFloat() ? 1 : 0), ~u64{0}, 0};
  }

  Ranked ranked(u64 index, u64 bits) const { return {order_.rankOf(bits, field_), index, bits}; }
  const Ranked& bar() const { return bar_; }
  void raiseBar(const Ranked& bar) { bar_ = std::min(bar_, bar); }

  void offer(u64 index, u64 bits) {
    const Ranked entry = ranked(index, bits);
    if (entry > bar_) return;
    entries_.push_back(entry);
    if (entries_.size() > k_ + k_ / 2 + kLikelyNotes) trim();
  }

  std::vector<Ranked> take() {
    if (entries_.size() > k_) trim();
    return std::move(entries_);
  }

 private:
  void trim() {
    const auto last = entries_.begin() + static_cast<std::ptrdiff_t>(k_ - 1);
    std::nth_element(entries_.begin(), last, entries_.end());
    raiseBar(*last);
    entries_.resize(k_);
  }

  const Field field_;
  const Order order_;
  const u64 k_;
  Ranked bar_;
  std::vector<Ranked> entries_;
};

struct Segment {
  Ranked best;
  Range local;
};

/// Offers what clears the bar in these ranges. If that overflows the board, offers nothing.
bool trySift(Sweep& sweep, std::span<const Segment> segments, Podium& podium) {
  const Ranked bar = podium.bar();
  Desk& desk = sweep.desk();
  desk.clearFirstSlot();
  for (const Segment& segment : segments) {
    if (segment.best > bar) continue;
    for (const Sweep::Launch& launch : sweep.plan(segment.local)) {
      sweep.start(Sweep::Kernels::Reduce, "note_contenders", launch,
                  {byValue(kRoom), byValue(bar.rank), byValue(bar.index)});
    }
  }
  std::span<const Slot> board = desk.fetch(1 + kLikelyNotes);
  const u64 count = board[0].x;
  if (count > kRoom) return false;
  if (count > kLikelyNotes) board = desk.fetch(1 + count);
  for (const auto [index, bits] : board.subspan(1, count)) {
    podium.offer(index, bits);
  }
  return true;
}

/// Halves the work until it fits. The better half goes first, and raises the bar for the other.
void sift(Sweep& sweep, std::span<const Segment> segments, Podium& podium) {
  if (trySift(sweep, segments, podium)) return;
  if (segments.size() > 1) {
    sift(sweep, segments.first(segments.size() / 2), podium);
    sift(sweep, segments.subspan(segments.size() / 2), podium);
    return;
  }
  for (const Range local : cutInto(segments[0].local, kRoom)) {
    trySift(sweep, std::array{Segment{segments[0].best, local}}, podium);
  }
}

void siftOnCard(const Query& query, const Part& part, u64 k, Podium& podium) {
  Sweep sweep(query, part);
  const Sweep::Plan plan = sweep.plan(part.local);
  const std::vector<Slot> bests = sweep.survey("best_match", plan).results;
  std::vector<Segment> segments;
  for (const Sweep::Launch& launch : plan) {
    for (u64 n = 0; n < launch.segments; ++n) {
      const auto [index, bits] = bests[launch.before + n];
      if (index == Sweep::kNoMatch) continue;
      segments.push_back({podium.ranked(index, bits), launch.localRange(n)});
    }
  }
  const u64 kept = std::min<u64>(k, segments.size());
  if (kept == 0) return;
  std::ranges::partial_sort(segments, segments.begin() + static_cast<std::ptrdiff_t>(kept), {},
                            &Segment::best);
  segments.resize(kept);
  if (kept == k) podium.raiseBar(segments.back().best);

  const std::array everything{Segment{segments[0].best, part.local}};
  if (kept > kMostVisits && trySift(sweep, everything, podium)) return;
  sift(sweep, segments, podium);
}

std::vector<Ranked> bestOfPart(const Query& query, const Part& part, u64 k) {
  Podium podium(query, k);
  if (part.isOnHost()) {
    const Field field = query.valueField();
    query.forEachMatch(part, [&](u64 index, const std::byte* element) {
      podium.offer(index, field.load(element));
      return true;
    });
  } else {
    siftOnCard(query, part, k, podium);
  }
  std::vector<Ranked> best = podium.take();
  for (Ranked& entry : best) {
    entry.index = part.globalIndex(entry.index);
  }
  return best;
}

}  // namespace

std::vector<Ranked> bestMatches(const Query& query, u64 k) {
  k = std::min(k, query.slice.size());
  if (k == 0) return {};
  const auto lists =
      mapParts(query.slice, [&](const Part& it) { return bestOfPart(query, it, k); });
  std::vector<Ranked> all;
  for (const std::vector<Ranked>& list : lists) {
    all.insert(all.end(), list.begin(), list.end());
  }
  std::ranges::sort(all);
  all.resize(std::min<u64>(k, all.size()));
  return all;
}

}  // namespace vma::compute

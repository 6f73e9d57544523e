#include "paging/readahead.h"

#include <algorithm>

namespace vma {
namespace {

constexpr u64 kMostBytesAhead = 2 * kMiB;
constexpr u64 kMostPagesAhead = 128;

}  // namespace

Readahead::Readahead(u64 frames, u64 pageBytes, u64 pageCount)
    : largestWindow_(
          std::min({frames / 8, std::max<u64>(kMostBytesAhead / pageBytes, 2), kMostPagesAhead})),
      pageCount_(pageCount) {}

Range Readahead::observe(u64 page) {
  // A run may skip pages within its window, since those that are cached cause no fault.
  const auto run = std::find_if(runs_.begin(), runs_.end(), [page](const Run& candidate) {
    return candidate.next <= page && page <= candidate.fetchedEnd;
  });
  if (run == runs_.end()) {
    runs_[oldest_++ % runs_.size()] = {page + 1, page + 1, 0};
    return {};
  }
  run->next = page + 1;
  run->fetchedEnd = std::max(run->fetchedEnd, run->next);
  if (run->fetchedEnd - run->next > run->window / 2) return {};

  run->window = std::min(std::max<u64>(2 * run->window, 2), largestWindow_);
  const u64 begin = run->fetchedEnd;
  run->fetchedEnd = std::min(run->next + run->window, pageCount_);
  return {begin, run->fetchedEnd};
}

}  // namespace vma

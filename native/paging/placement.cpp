#include "paging/placement.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"

namespace vma {

Placement::Placement(std::span<const u32> channels) : channelsOf_(channels.size()) {
  const u64 total = std::accumulate(channels.begin(), channels.end(), u64{0});
  require(total >= 1 && total <= kMostChannels, "from 1 to 4096 channels");

  for (u32 shard = 0; shard < channels.size(); ++shard) {
    for (u32 rank = 0; rank < channels[shard]; ++rank) {
      cycle_.push_back({shard, rank});
    }
  }
  // The channels of a shard that has n stand at the middles of n equal parts of the cycle.
  std::stable_sort(cycle_.begin(), cycle_.end(), [&](const Channel& a, const Channel& b) {
    return (2 * a.rank + 1) * channels[b.shard] < (2 * b.rank + 1) * channels[a.shard];
  });
  for (u32 channel = 0; channel < cycle_.size(); ++channel) {
    channelsOf_[cycle_[channel].shard].push_back(channel);
  }
}

u64 Placement::pageAt(u32 shard, u64 localPage) const {
  const std::vector<u32>& own = channelsOf_[shard];
  return localPage / own.size() * cycle_.size() + own[localPage % own.size()];
}

Range Placement::localRange(u32 shard, Range range, u64 perPage) const {
  return {countBefore(shard, range.begin, perPage), countBefore(shard, range.end, perPage)};
}

u64 Placement::countBefore(u32 shard, u64 position, u64 perPage) const {
  const std::vector<u32>& own = channelsOf_[shard];
  const u64 page = position / perPage;
  const u64 channel = page % cycle_.size();
  const u64 inThisCycle = std::lower_bound(own.begin(), own.end(), channel) - own.begin();
  const u64 inThisPage = cycle_[channel].shard == shard ? position % perPage : 0;
  return (page / cycle_.size() * own.size() + inThisCycle) * perPage + inThisPage;
}

}  // namespace vma

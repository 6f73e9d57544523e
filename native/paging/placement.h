#pragma once

#include <span>
#include <vector>

#include "base/types.h"

namespace vma {

/// Which shard holds which page. A shard is one entry of an array's list of cards.
///
/// Pages go round the channels, and each channel belongs to a shard. A shard keeps its pages
/// densely, in index order, so any range of the array is one range on each shard. Positions on a
/// shard are called local.
class Placement {
 public:
  static constexpr u64 kMostChannels = 4096;

  struct Home {
    u32 shard;
    u64 localPage;
  };

  /// `channels[s]` is the number of channels of shard s; 0 leaves it out.
  explicit Placement(std::span<const u32> channels);

  u64 channelCount() const { return cycle_.size(); }
  /// A shard's channels, ascending.
  std::span<const u32> channelsOf(u32 shard) const { return channelsOf_[shard]; }
  /// Whether this shard has every page, so that its local positions are the array's own.
  bool holdsAll(u32 shard) const { return channelsOf_[shard].size() == cycle_.size(); }

  u32 shardCount() const { return static_cast<u32>(channelsOf_.size()); }
  u32 shardOfChannel(u64 channel) const { return cycle_[channel].shard; }
  Home homeOf(u64 page) const {
    const Channel& channel = cycle_[page % cycle_.size()];
    return {channel.shard, page / cycle_.size() * channelsOf_[channel.shard].size() + channel.rank};
  }
  u64 pageAt(u32 shard, u64 localPage) const;
  /// The shard's part of a range, in any unit of which a page holds `perPage`.
  Range localRange(u32 shard, Range range, u64 perPage) const;

 private:
  struct Channel {
    u32 shard;
    /// Among that shard's channels.
    u32 rank;
  };

  u64 countBefore(u32 shard, u64 position, u64 perPage) const;

  std::vector<Channel> cycle_;
  std::vector<std::vector<u32>> channelsOf_;
};

}  // namespace vma

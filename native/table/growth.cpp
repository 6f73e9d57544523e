// How a table's Contents get more room. The rows grow as any resizable array does. An index is made
// anew from the rows, mostly twice as large.
#include <cmath>
#include <string_view>
#include <unordered_set>

#include "table/contents.h"

namespace vma::table {
namespace {

/// What an index grows by, in sixteenths. Each is tried where the one before doesn't fit.
constexpr std::array<u64, 4> kIndexGrowths{16, 4, 1, 0};
constexpr u64 kMostBytesLeftFree = 128 * kMiB;
/// Telling new keys apart is slow, so past this many they are taken to differ, unless that fails.
constexpr u64 kMostKeysToldApart = 4096;

/// At least the number of distinct keys that were not found.
u64 countNew(const Items& keys, Selection selection, ConstBytes found, u64 mostToldApart) {
  std::unordered_set<std::string_view> distinct;
  u64 others = 0;
  for (u64 n = 0; n < selection.count; ++n) {
    const u64 position = selection.positionOf(n);
    if (found[position] != std::byte{0}) continue;
    if (distinct.size() == mostToldApart) {
      ++others;
    } else {
      distinct.emplace(reinterpret_cast<const char*>(keys.at(position)), keys.bytes);
    }
  }
  return distinct.size() + others;
}

bool isOutOfRoom(const Error& error) {
  return error.code() == Code::OutOfMemory || error.code() == Code::OutOfRange;
}

/// The engine's message begins with the name of an array.
Error inTermsOfTheTable(const Error& error) {
  const std::string message = error.what();
  const u64 rest = message.find(" doesn't fit on its cards");
  return rest == std::string::npos ? error
                                   : Error(error.code(), "The table" + message.substr(rest));
}

}  // namespace

void Contents::makeRoomFor(const KeyBatch& batch) {
  const auto fits = [&](const std::unique_ptr<Partition>& partition) {
    const u64 count = batch.on(partition->rows().number()).count;
    return count == 0 ||
           (!partition->isDamaged() && partition->length() + count <= capacityOf(*partition));
  };
  if (std::ranges::all_of(partitions_, fits)) return;

  const std::vector<std::byte> found = lookUp(batch);
  const auto lengthsWith = [&](u64 mostToldApart) {
    Lengths wanted = lengths();
    for (u32 shard = 0; shard < wanted.size(); ++shard) {
      wanted[shard] += countNew(batch.keys(), batch.on(shard), found, mostToldApart);
    }
    return wanted;
  };
  try {
    growTo(lengthsWith(kMostKeysToldApart));
  } catch (const Error& error) {
    if (!isOutOfRoom(error)) throw;
    growTo(lengthsWith(kNoRow));
  }
}

// A card's share of random keys hardly ever exceeds its mean by six standard deviations.
void Contents::reserve(u64 count) {
  repair();
  Lengths wanted = lengths();
  for (u32 shard = 0; shard < wanted.size(); ++shard) {
    const double mean = static_cast<double>(count * placement().channelsOf(shard).size()) /
                        static_cast<double>(placement().channelCount());
    wanted[shard] += std::min(count, static_cast<u64>(std::ceil(mean + 6 * std::sqrt(mean))));
  }
  growTo(wanted);
}

// A full table must still be able to run the query of a `deleteWhere`, so it leaves some VRAM free.
void Contents::growTo(const Lengths& lengths) {
  const auto fits = [&](const std::unique_ptr<Partition>& partition) {
    return lengths[partition->rows().number()] <= capacityOf(*partition);
  };
  if (std::ranges::all_of(partitions_, fits)) return;
  std::vector<Demand> margins;
  for (const auto& partition : partitions_) {
    Card& card = partition->card();
    if (std::ranges::count(margins, &card, &Demand::card) > 0) continue;
    margins.push_back({&card, std::min(kMostBytesLeftFree, card.info().memoryBytes / 16)});
  }
  const Admission margin(margins, "The table");
  for (const u64 growth : kIndexGrowths) {
    try {
      growTo(lengths, growth);
      return;
    } catch (const Error& error) {
      if (error.code() != Code::OutOfMemory || growth == 0) throw;
    }
  }
}

// The new indexes are taken first and used last, so that they go back if the rows don't fit.
void Contents::growTo(const Lengths& lengths, u64 indexSixteenths) try {
  if (std::ranges::max(lengths) > kMostRows) {
    throw Error(Code::OutOfRange,
                "A table holds at most " + std::to_string(kMostRows) + " rows on each card");
  }
  const u64 reach = reachOf(lengths);
  std::vector<std::unique_ptr<Storage>> indexes(lengths.size());
  const auto operation = std::make_shared<Operation>();
  for (const auto& partition : partitions_) {
    const Shard& rows = partition->rows();
    const u64 room = rowsWithin(partition->buckets());
    std::unique_ptr<Storage>& index = indexes[rows.number()];
    if (lengths[rows.number()] > room || room == 0) {
      const u64 roomy = std::min(room + room * indexSixteenths / 16, kMostRows);
      index = partition->allocateIndex(bucketsFor(std::max(lengths[rows.number()], roomy)));
      operation->addTask({&partition->card().upload(), [&](Workbench& bench) {
                            partition->replaceIndex(bench, std::move(index));
                          }});
    }
    const u64 needed = rows_->storage().localElements(rows, {0, reach}).end;
    partition->checkReach(std::max(needed, rows.capacity()), index.get());
  }
  if (const OperationPtr growing = rows_->extent().reserve(reach)) {
    growing->wait();
    if (const std::optional<Error> failure = growing->error()) throw Error(*failure);
  }
  operation->run();
} catch (const Error& error) {
  throw inTermsOfTheTable(error);
}

}  // namespace vma::table

#include "paging/snapshot/range_copy.h"

#include "engine/operation.h"
#include "paging/range_transfer.h"

namespace vma {
namespace {

u64 startOfRound(const Storage& storage, u64 index) {
  return index - index % (storage.geometry().pageSize * storage.placement().channelCount());
}

void copyLocal(Stream& stream, const Shard& from, Range bytes, const Shard& to, u64 start) {
  from.forEachSlab(bytes, [&](const Buffer& source, Range part, u64 before) {
    const Range place{start + before, start + before + part.size()};
    to.forEachSlab(place, [&](Buffer& target, Range piece, u64 done) {
      const u64 first = part.begin + done;
      stream.copy(source, {first, first + piece.size()}, target, piece.begin);
    });
  });
}

}  // namespace

RangeCopy::RangeCopy(Storage& source, Range elements)
    : elements_(elements), origin_(startOfRound(source, elements.begin)) {
  std::vector<Card*> cards;
  std::vector<u32> channels;
  for (const Shard& shard : source.shards()) {
    cards.push_back(&shard.card());
    channels.push_back(static_cast<u32>(source.placement().channelsOf(shard.number()).size()));
  }
  const Geometry geometry{elements.end - origin_, source.geometry().elementBytes,
                          source.geometry().pageSize};
  storage_ =
      std::make_unique<Storage>(geometry, cards, channels, Content::Undefined, Priority::Borrowing);

  const auto operation = std::make_shared<Operation>();
  for (const Shard& from : source.shards()) {
    const Shard& to = storage_->shards()[from.number()];
    const Range bytes = source.localBytes(from, elements);
    const u64 start = storage_->localBytes(to, shifted(elements)).begin;
    if (bytes.empty()) continue;
    operation->addTask({&from.card().upload(), [&from, &to, bytes, start](Workbench& bench) {
                          copyLocal(bench.stream(), from, bytes, to, start);
                        }});
  }
  operation->run();
}

bool RangeCopy::isOn(const Card& card) {
  return std::ranges::any_of(storage_->shards(), [&](const Shard& shard) {
    return &shard.card() == &card && shard.capacity() > 0;
  });
}

void RangeCopy::read(Range part, Bytes target) {
  planRead(*storage_, shifted(part), target)->run();
}

}  // namespace vma

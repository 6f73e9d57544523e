#include "table/table.h"

#include "engine/pinned.h"

namespace vma::table {
namespace {

constexpr Range kTurn{0, 1};
constexpr Range kAllKeys{1, u64{1} << 63};
/// A longer batch claims all keys.
constexpr u64 kMostClaimedKeys = 16 * kKiB;
/// A lane does one thing at a time. So a longer lookup takes two, and the keys and kernels of one
/// half overlap with the other's rows on their way back.
constexpr u64 kFewestHalvedKeys = 256 * kKiB;
static_assert(kFewestHalvedKeys > kMostClaimedKeys, "Both halves exclude writes");

}  // namespace

Table::Table(std::shared_ptr<PagedArray> rows, const RowFormat& format,
             std::vector<Kernels> kernels, bool lowLatency)
    : contents_(std::move(rows), format, std::move(kernels)),
      lane_(contents_.partitions().front()->card().leaseTableLane()) {
  for (const auto& partition : contents_.partitions()) {
    if (lowLatency && partition->useWaitingKernel()) hasWaitingKernels_ = true;
  }
}

Table::Counters Table::counters() const {
  Counters counters{.found = found_, .notFound = notFound_};
  for (const auto& partition : contents_.partitions()) {
    counters.capacity += contents_.capacityOf(*partition);
    counters.residentBytes += partition->residentBytes();
  }
  return counters;
}

// With no write in sight it claims all keys, which spares it the hashing. Otherwise writes of other
// keys may be running, which move rows about, so it takes turns with those on each card.
OperationPtr Table::lookUp(const Items& keys, const Answer& answer, IfWritten ifWritten) {
  const u64 valueBytes = answer.valueBytes(format());
  require(answer.found.size() == keys.count && answer.values.size() == keys.count * valueBytes,
          "room for each key's answer");
  struct Lookup {
    KeyBatch batch;
    std::shared_ptr<PinnedRegion> pin;
    bool excludesWrites = true;
  };
  const auto lookup =
      std::make_shared<Lookup>(Lookup{contents_.batchOf(keys), PinnedRegion::find(answer.values)});
  auto operation = std::make_shared<Operation>();
  for (const auto& partition : contents_.partitions()) {
    const Selection own = lookup->batch.on(partition->rows().number());
    if (own.count == 0) continue;
    const auto run = [this, &partition, lookup, answer](Workbench& bench, Selection part) {
      std::unique_lock lock(partition->mutex(), std::defer_lock);
      if (!lookup->excludesWrites) lock.lock();
      while (partition->isDamaged()) {
        if (lock) lock.unlock();
        partition->repair(bench);
        size_ = contents_.size();
        if (!lookup->excludesWrites) lock.lock();
      }
      partition->lookUp(bench, lookup->batch.keys(), part, answer);
    };
    const auto addTask = [&](Lane& lane, Selection part) {
      operation->addTask({&lane, [run, part](Workbench& bench) { run(bench, part); }});
    };
    Card& card = partition->card();
    const bool isHalved =
        own.count >= kFewestHalvedKeys && !card.info().sharesRam && !card.upload().isInUse();
    const u64 first = isHalved ? own.count / 2 : 0;
    if (isHalved) addTask(card.upload(), own.narrowedTo({0, first}));
    addTask(card.laneToRead(own.count * (keys.bytes + valueBytes)),
            own.narrowedTo({first, own.count}));
  }
  operation->onSettle([this, found = answer.found](const std::optional<Error>& failure) {
    if (!failure) countLookups(found);
  });

  const std::lock_guard lock(mutex_);
  lookup->excludesWrites = keys.count > kMostClaimedKeys || claims_.isFreeToRead(kTurn);
  ElementSet claimed = lookup->excludesWrites ? ElementSet(kAllKeys) : claimOn(keys);
  if (ifWritten == IfWritten::GiveUp && !claims_.isFreeToRead(claimed)) return nullptr;
  claims_.add(operation, std::move(claimed), Access::Read);
  return operation;
}

std::optional<bool> Table::tryToLookUp(const std::byte* key, Bytes row) {
  if (!hasWaitingKernels_) return std::nullopt;
  const u64 claimed = claimOf(key);
  if (!claims_.isFreeToRead(Range{claimed, claimed + 1})) return std::nullopt;
  const std::optional<bool> isFound = contents_.partitionOf(key).tryToLookUp(key, row);
  if (isFound) ++(*isFound ? found_ : notFound_);
  return isFound;
}

OperationPtr Table::write(const Items& keys, std::function<void(Contents&)> change) {
  OperationPtr operation = drive([this, change = std::move(change)] {
    holds_.outlast();
    change(contents_);
  });
  ElementSet claimed = claimOn(keys);
  const std::lock_guard lock(mutex_);
  claims_.add(operation, ElementSet(kTurn), Access::Write);
  claims_.add(operation, std::move(claimed), Access::Write);
  return operation;
}

OperationPtr Table::hold(Holds::Terms terms, const std::shared_ptr<Instant>& instant) {
  return readInTurn([this, terms, instant] {
    contents_.repair();
    instant->lengths = contents_.lengths();
    instant->hold = holds_.add(terms);
  });
}

OperationPtr Table::takeSnapshot(UndoLog::Room room, const std::shared_ptr<Instant>& instant) {
  return readInTurn([this, room = std::move(room), instant] {
    instant->snapshot = contents_.takeSnapshot(room);
    instant->lengths = contents_.lengths();
  });
}

std::optional<Table::Instant> Table::tryToHold(Holds::Terms terms) {
  const std::lock_guard lock(mutex_);
  if (!claims_.isFreeToRead(kTurn) || contents_.isDamaged()) return std::nullopt;
  return Instant{contents_.lengths(), holds_.add(terms), nullptr};
}

u64 Table::claimOf(const std::byte* key) const {
  return kAllKeys.begin + format().hashOf(key) / 4;
}

ElementSet Table::claimOn(const Items& keys) const {
  if (keys.count == 0 || keys.count > kMostClaimedKeys) return ElementSet(kAllKeys);
  const std::shared_ptr<u64[]> hashes(new u64[keys.count]);
  for (u64 n = 0; n < keys.count; ++n) {
    hashes.get()[n] = claimOf(keys.at(n));
  }
  return {hashes, keys.count, kAllKeys};
}

// After a failure the cards may know the size better. If they can't be asked now, the next call
// does.
OperationPtr Table::drive(std::function<void()> work) {
  auto operation = std::make_shared<Operation>();
  operation->addTask({lane_.get(), [this, work = std::move(work)](Workbench& /*bench*/) {
                        try {
                          work();
                        } catch (...) {
                          try {
                            contents_.repair();
                          } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
                          }
                          size_ = contents_.size();
                          throw;
                        }
                        size_ = contents_.size();
                      }});
  return operation;
}

OperationPtr Table::readInTurn(std::function<void()> work) {
  OperationPtr operation = drive(std::move(work));
  const std::lock_guard lock(mutex_);
  claims_.add(operation, ElementSet(kTurn), Access::Read);
  return operation;
}

// Each byte is 0 or 1, so those of a word add up in its top byte.
void Table::countLookups(ConstBytes found) {
  u64 count = 0;
  u64 done = 0;
  for (u64 word = 0; done + sizeof word <= found.size(); done += sizeof word) {
    std::memcpy(&word, &found[done], sizeof word);
    count += word * 0x0101010101010101 >> 56;
  }
  count += std::ranges::count(found.subspan(done), std::byte{1});
  found_ += count;
  notFound_ += found.size() - count;
}

}  // namespace vma::table

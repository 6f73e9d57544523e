// The calls about tables. Each takes first the handle of the array that holds the table's rows.
// Those that take a callback last return a ticket at once, and without it, when the work is done.
#include <map>
#include <utility>

#include "addon/attachment.h"
#include "addon/exports.h"
#include "addon/job_reader.h"
#include "engine/pinned.h"
#include "table/table.h"

namespace vma::addon {
namespace {

using table::Answer;
using table::Contents;
using table::Table;

/// Finds a shared table by the id of its rows, for another thread.
class Directory {
 public:
  void add(u64 id, const std::shared_ptr<Table>& table) {
    const std::lock_guard lock(mutex_);
    std::erase_if(tables_, [](const auto& entry) { return entry.second.expired(); });
    tables_[id] = table;
  }

  std::shared_ptr<Table> find(u64 id) {
    const std::lock_guard lock(mutex_);
    if (auto table = tables_[id].lock()) return table;
    throw Error(Code::Closed, "The shared table is gone: every thread has closed it");
  }

 private:
  std::mutex mutex_;
  std::map<u64, std::weak_ptr<Table>> tables_;
};

Table& tableIn(const Call& call) {
  return Attachment::from(call[0]).table();
}

Items keysIn(const Call& call, u64 position) {
  return Items::dense(toBytes(call[position]), tableIn(call).format().keyBytes);
}

Items rowsIn(const Call& call, u64 position) {
  return Items::dense(toBytes(call[position]), tableIn(call).format().rowBytes);
}

Bytes optionalBytes(Napi::Value value) {
  return value.IsUndefined() ? Bytes() : toBytes(value);
}

table::RowFormat toFormat(const Call& call, u64 rowBytes) {
  const u64 keyOffset = toCount(call[1]);
  const u64 keyBytes = toCount(call[2]);
  require(rowBytes <= table::kMostRowBytes && keyBytes >= 1 && keyBytes <= table::kMostKeyBytes &&
              keyOffset + keyBytes <= rowBytes,
          "a key within the row, and both within their limits");
  std::array<u64, 2> hashing{};
  const Bytes given = toBytes(call[3]);
  require(given.size() == sizeof hashing, "a seed and a mask");
  std::memcpy(hashing.data(), given.data(), given.size());
  return {hashing[0], hashing[1], static_cast<u32>(rowBytes), static_cast<u32>(keyOffset),
          static_cast<u32>(keyBytes)};
}

/// From a list of [program, groupSize, slabs].
table::Kernels toKernels(Napi::Value builds, const Card& card) {
  table::Kernels kernels;
  for (const Napi::Value build : toList(builds)) {
    const std::vector<Napi::Value> parts = toList(build);
    require(parts.size() == 3, "a program and two counts");
    const ProgramHandle& handle = unwrap<ProgramHandle>(parts[0]);
    require(handle.card == &card && toCount(parts[1]) > 0, "a program for this card");
    kernels.push_back({handle.program, toCount(parts[1]), toCount(parts[2])});
  }
  std::ranges::sort(kernels, {}, &table::Build::slabs);
  return kernels;
}

/// (rows, keyOffset, keyBytes, [seed, mask], kernels, lowLatency) → whether it has waiting kernels
Napi::Value createTable(const Call& call) {
  Attachment& attachment = Attachment::from(call[0]);
  Storage& storage = attachment.array().storage();
  const std::vector<Napi::Value> given = toList(call[4]);
  require(storage.geometry().firstLength.has_value() && given.size() == storage.shards().size(),
          "a resizable array, and kernels for each shard");
  std::vector<table::Kernels> kernels;
  for (const Shard& shard : storage.shards()) {
    kernels.push_back(toKernels(given[shard.number()], shard.card()));
  }
  const auto table = std::make_shared<Table>(attachment.sharedArray(),
                                             toFormat(call, storage.geometry().elementBytes),
                                             std::move(kernels), toFlag(call[5]));
  if (attachment.isShared()) immortal<Directory>().add(attachment.array().id(), table);
  attachment.setTable(table);
  return Napi::Boolean::New(call.Env(), table->hasWaitingKernels());
}

/// (rows) → whether it has waiting kernels
Napi::Value attachTable(const Call& call) {
  Attachment& attachment = Attachment::from(call[0]);
  attachment.setTable(immortal<Directory>().find(attachment.array().id()));
  return Napi::Boolean::New(call.Env(), attachment.table().hasWaitingKernels());
}

Napi::Value tableSize(const Call& call) {
  return fromCount(call.Env(), tableIn(call).size());
}

Napi::Value tableCounters(const Call& call) {
  const Napi::Env env = call.Env();
  const Table::Counters counters = tableIn(call).counters();
  auto result = Napi::Object::New(env);
  result.Set("capacity", fromCount(env, counters.capacity));
  result.Set("residentBytes", fromCount(env, counters.residentBytes));
  result.Set("found", fromCount(env, counters.found));
  result.Set("notFound", fromCount(env, counters.notFound));
  return result;
}

/// For a call whose arguments are (rows, keys, found, target?, ...).
Answer answerIn(const Call& call) {
  const auto kind = call[3].IsUndefined() ? Answer::Values::None : Answer::Values::Rows;
  return {toBytes(call[2]), kind, optionalBytes(call[3])};
}

bool lookUpAtOnce(Table& table, const Items& keys, const Answer& answer) {
  if (keys.count != 1 || answer.found.size() != 1) return false;
  require(answer.values.size() == answer.valueBytes(table.format()), "room for one row");
  const std::optional<bool> isFound = table.tryToLookUp(keys.first, answer.values);
  if (isFound) answer.found[0] = std::byte{*isFound};
  return isFound.has_value();
}

/// (rows, keys, found, target?, callback?)
Napi::Value lookUpKeys(const Call& call) {
  Table& table = tableIn(call);
  const Items keys = keysIn(call, 1);
  const Answer answer = answerIn(call);
  const bool isSync = call[4].IsUndefined();
  if (isSync && lookUpAtOnce(table, keys, answer)) return {};
  const Napi::Value target = call[3].IsUndefined() ? call[2] : call[3];
  return runOrStart(table.lookUp(keys, answer), Effect::OwnThread, call[4],
                    {call[1], call[2], target});
}

/// (rows, keys, found, target) → false, with nothing done, if it would wait for a write
Napi::Value lookUpUnlessWritten(const Call& call) {
  Table& table = tableIn(call);
  const Items keys = keysIn(call, 1);
  const Answer answer = answerIn(call);
  if (lookUpAtOnce(table, keys, answer)) return Napi::Boolean::New(call.Env(), true);
  const OperationPtr operation = table.lookUp(keys, answer, Table::IfWritten::GiveUp);
  if (operation) operation->run();
  return Napi::Boolean::New(call.Env(), operation != nullptr);
}

/// (rows, key, found, target) → whether it has answered
Napi::Value tryToLookUpKey(const Call& call) {
  const bool hasAnswered = lookUpAtOnce(tableIn(call), keysIn(call, 1), answerIn(call));
  return Napi::Boolean::New(call.Env(), hasAnswered);
}

/// The call's typed arrays are kept alive, and its callback is at `callback`.
Napi::Value write(const Call& call, u64 callback, const Items& keys,
                  std::function<void(Contents&)> change, MakeResult makeResult = nullptr) {
  Attachment& attachment = Attachment::from(call[0]);
  attachment.notePressure();
  std::vector<Napi::Value> keep;
  for (u64 position = 1; position < callback; ++position) {
    if (call[position].IsTypedArray()) keep.push_back(call[position]);
  }
  return runOrStart(attachment.table().write(keys, std::move(change)),
                    attachment.effectOf(Access::Write), call[callback], keep,
                    std::move(makeResult));
}

/// (rows, source, callback?)
Napi::Value putRows(const Call& call) {
  const Items rows = rowsIn(call, 1);
  const auto pin = PinnedRegion::find(toBytes(call[1]));
  return write(call, 2, table::keysOf(rows, tableIn(call).format()),
               [rows, pin](Contents& contents) { contents.put(rows); });
}

/// (rows, keys, callback?) → how many rows it removed
Napi::Value removeKeys(const Call& call) {
  const Items keys = keysIn(call, 1);
  const auto removed = std::make_shared<u64>();
  return write(
      call, 2, keys, [keys, removed](Contents& contents) { *removed = contents.remove(keys); },
      [removed](Napi::Env env) { return fromCount(env, *removed); });
}

/// (rows, keys, fieldOffset, fieldBytes, deltas, callback). One delta may stand for all.
Napi::Value addToKeys(const Call& call) {
  const table::RowFormat& format = tableIn(call).format();
  const Items keys = keysIn(call, 1);
  const auto field =
      algorithms::Field::within(format.rowBytes, toCount(call[2]), toCount(call[3]), 0);
  const Range key{format.keyOffset, u64{format.keyOffset} + format.keyBytes};
  require(field.bytes >= 4 && key.within({field.offset, u64{field.offset} + field.bytes}).empty(),
          "a field of 32 or 64 bits beside the key");
  Items deltas = Items::dense(toBytes(call[4]), field.bytes);
  require(deltas.count == 1 || deltas.count == keys.count, "one delta, or one for each key");
  if (deltas.count == 1) deltas.stride = 0;
  return write(call, 5, keys, [=](Contents& contents) { contents.add(keys, field, deltas); });
}

/// (rows, steps, expected, desired, parts, isWhole, taken, callback?). A part is [start, count].
Napi::Value exchangeRows(const Call& call) {
  const table::RowFormat& format = tableIn(call).format();
  table::Exchange exchange{toBytes(call[1]), rowsIn(call, 2), rowsIn(call, 3), {},
                           toFlag(call[5]),  toBytes(call[6])};
  const u64 count = exchange.steps.size();
  require(exchange.expected.count == count && exchange.desired.count == count &&
              exchange.taken.size() == count,
          "two rows and a flag for each step");
  for (const Napi::Value part : toList(call[4])) {
    const std::vector<Napi::Value> span = toList(part);
    require(span.size() == 2 && toCount(span[0]) + toCount(span[1]) <= format.rowBytes,
            "a part of a row");
    exchange.parts.push_back({toCount(span[0]), toCount(span[0]) + toCount(span[1])});
  }
  return write(call, 7, table::keysOf(exchange.desired, format),
               [exchange](Contents& contents) { contents.exchange(exchange); });
}

/// (rows, count, callback)
Napi::Value reserveRows(const Call& call) {
  return write(call, 2, {},
               [count = toCount(call[1])](Contents& contents) { contents.reserve(count); });
}

Napi::Value present(Napi::Env env, const Table::Instant& instant) {
  auto lengths = Napi::Array::New(env);
  for (const u64 length : instant.lengths) {
    lengths.Set(lengths.Length(), fromCount(env, length));
  }
  auto result = Napi::Object::New(env);
  result.Set("lengths", lengths);
  result.Set("hold", fromCount(env, instant.hold));
  return result;
}

/// Releases a hold that nobody has taken out of it. A call that is cancelled gets no result, though
/// its hold may have been added by then.
struct PendingHold : Immovable {
  explicit PendingHold(std::weak_ptr<Table> table) : table(std::move(table)) {}
  ~PendingHold() {
    if (const auto owner = table.lock()) owner->release(instant.hold);
  }

  std::weak_ptr<Table> table;
  Table::Instant instant;
};

/// (rows, patienceMillis, callback?). Without a callback it never waits, and may give undefined.
Napi::Value holdTable(const Call& call) {
  Table& table = tableIn(call);
  const table::Holds::Terms terms{Environment::of(call.Env())->owner(),
                                  std::chrono::milliseconds(toCount(call[1]))};
  if (call[2].IsUndefined()) {
    const std::optional<Table::Instant> instant = table.tryToHold(terms);
    return instant ? present(call.Env(), *instant) : Napi::Value();
  }
  const auto pending = std::make_shared<PendingHold>(Attachment::from(call[0]).weakTable());
  const std::shared_ptr<Table::Instant> instant(pending, &pending->instant);
  return runOrStart(table.hold(terms, instant), Effect::OwnThread, call[2], {},
                    [instant](Napi::Env env) { return present(env, std::exchange(*instant, {})); });
}

/// (rows, hold) → whether it has held
Napi::Value releaseTable(const Call& call) {
  return Napi::Boolean::New(call.Env(), tableIn(call).release(toCount(call[1])));
}

/// (rows, number, ramBytes, path, callback). It is read and ended as an array's snapshot is.
Napi::Value takeTableSnapshot(const Call& call) {
  Attachment& attachment = Attachment::from(call[0]);
  const u64 number = toCount(call[1]);
  const auto instant = std::make_shared<Table::Instant>();
  const OperationPtr operation =
      attachment.table().takeSnapshot({toCount(call[2]), toText(call[3])}, instant);
  const auto handle = std::make_shared<Napi::Reference<Napi::Value>>(Napi::Persistent(call[0]));
  return runOrStart(operation, Effect::OwnThread, call[4], {}, [=](Napi::Env env) {
    Attachment::from(handle->Value()).addSnapshot(number, std::move(instant->snapshot));
    return present(env, *instant);
  });
}

}  // namespace

void registerTables(Napi::Object exports) {
  exportFunction(exports, "createTable", createTable);
  exportFunction(exports, "attachTable", attachTable);
  exportFunction(exports, "tableSize", tableSize);
  exportFunction(exports, "tableCounters", tableCounters);
  exportFunction(exports, "lookUpKeys", lookUpKeys);
  exportFunction(exports, "lookUpUnlessWritten", lookUpUnlessWritten);
  exportFunction(exports, "tryToLookUpKey", tryToLookUpKey);
  exportFunction(exports, "putRows", putRows);
  exportFunction(exports, "removeKeys", removeKeys);
  exportFunction(exports, "addToKeys", addToKeys);
  exportFunction(exports, "exchangeRows", exchangeRows);
  exportFunction(exports, "reserveRows", reserveRows);
  exportFunction(exports, "holdTable", holdTable);
  exportFunction(exports, "releaseTable", releaseTable);
  exportFunction(exports, "takeTableSnapshot", takeTableSnapshot);
}

}  // namespace vma::addon

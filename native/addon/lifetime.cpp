// The calls that make, share, describe and close arrays.
#include <cstdlib>
#include <map>
#include <utility>

#include "addon/attachment.h"
#include "addon/exports.h"
#include "engine/card_registry.h"

namespace vma::addon {
namespace {

/// Finds an array by its id, for another thread.
class Directory {
 public:
  void add(const std::shared_ptr<PagedArray>& array, const CacheMemory& memory) {
    const std::lock_guard lock(mutex_);
    // Arrays that have ended are swept out whenever the directory has doubled.
    if (entries_.size() >= 2 * sizeAfterSweep_) {
      std::erase_if(entries_, [](const auto& entry) { return entry.second.array.expired(); });
      sizeAfterSweep_ = entries_.size();
    }
    entries_[array->id()] = {array, memory};
  }

  /// Only a caller that holds the array's own memory gets it.
  std::shared_ptr<PagedArray> find(u64 id, const CacheMemory& memory) {
    const std::lock_guard lock(mutex_);
    const auto entry = entries_.find(id);
    if (entry != entries_.end() && !entry->second.array.expired()) {
      const CacheMemory& own = entry->second.memory;
      require(isSame(own.frames, memory.frames) && isSame(own.table, memory.table),
              "a handle from share()");
      if (auto array = entry->second.array.lock()) return array;
    }
    throw Error(Code::Closed, "The shared array or table is gone: every thread has closed it");
  }

 private:
  struct Entry {
    std::weak_ptr<PagedArray> array;
    CacheMemory memory;
  };

  static bool isSame(Bytes a, Bytes b) { return a.data() == b.data() && a.size() == b.size(); }

  std::mutex mutex_;
  std::map<u64, Entry> entries_;
  u64 sizeAfterSweep_ = 0;
};

CacheMemory toCacheMemory(Napi::Value frames, Napi::Value table, u64 elementBytes) {
  const Bytes withSpill = toBytes(frames);
  require(withSpill.size() > elementBytes, "room for the frames and one more element");
  return {withSpill.first(withSpill.size() - elementBytes), toBytes(table)};
}

/// A driver that is torn down under a running copy crashes. Exit handlers run last in, first out,
/// so this one is registered when the drivers are already up.
void waitForOperationsAtExit() {
  [[maybe_unused]] static const int registered = std::atexit(Operation::waitForAll);
}

/// (length, elementBytes, pageSize, cardIds, channels, frames, table, shared, zeroed, lowLatency,
/// maxLength?, callback?) → a handle, or with a callback a ticket
Napi::Value createArray(const Call& call) {
  Geometry geometry{toCount(call[0]), toCount(call[1]), toCount(call[2])};
  if (!call[10].IsUndefined()) {
    geometry.firstLength = std::exchange(geometry.length, toCount(call[10]));
  }
  std::vector<Card*> cards;
  for (const Napi::Value id : toList(call[3])) {
    cards.push_back(&CardRegistry::instance().find(toText(id)));
  }
  std::vector<u32> channels;
  for (const Napi::Value count : toList(call[4])) {
    require(toCount(count) <= Placement::kMostChannels, "at most 4096 channels");
    channels.push_back(static_cast<u32>(toCount(count)));
  }
  const CacheMemory memory = toCacheMemory(call[5], call[6], geometry.elementBytes);
  const Content content = toFlag(call[8]) ? Content::Zeros : Content::Undefined;
  const bool isShared = toFlag(call[7]);
  const bool lowLatency = toFlag(call[9]);
  const auto made = std::make_shared<std::shared_ptr<PagedArray>>();
  const auto make = [=] {
    *made = std::make_shared<PagedArray>(geometry, cards, channels, memory, content);
    waitForOperationsAtExit();
    if (lowLatency) (*made)->storage().useWaitingKernels();
    if (isShared) immortal<Directory>().add(*made, memory);
  };
  const auto attach = [made, isShared](Napi::Value frames, Napi::Value table) {
    return wrap(frames.Env(),
                std::make_unique<Attachment>(std::move(*made), isShared, frames, table));
  };
  if (call[11].IsUndefined()) {
    make();
    return attach(call[5], call[6]);
  }

  require(!cards.empty(), "a card");
  const auto operation = std::make_shared<Operation>();
  const std::shared_ptr<Lane> lane = cards.front()->leaseBackgroundLane();
  operation->addTask({lane.get(), [make, lane](Workbench& /*bench*/) { make(); }});
  const auto views = std::make_shared<std::array<Napi::Reference<Napi::Value>, 2>>(
      std::array{Napi::Persistent(call[5]), Napi::Persistent(call[6])});
  return runOrStart(operation, Effect::OwnThread, call[11], {}, [attach, views](Napi::Env /*env*/) {
    return attach((*views)[0].Value(), (*views)[1].Value());
  });
}

/// (id, elementBytes, frames, table) → handle
Napi::Value attachArray(const Call& call) {
  const CacheMemory memory = toCacheMemory(call[2], call[3], toCount(call[1]));
  auto array = immortal<Directory>().find(toCount(call[0]), memory);
  require(array->storage().geometry().elementBytes == toCount(call[1]), "the creator's codec");
  return wrap(call.Env(), std::make_unique<Attachment>(std::move(array), true, call[2], call[3]));
}

Napi::Value describeArray(const Call& call) {
  const Napi::Env env = call.Env();
  PagedArray& array = Attachment::from(call[0]).array();
  Storage& storage = array.storage();
  auto shards = Napi::Array::New(env);
  for (const Shard& shard : storage.shards()) {
    auto entry = Napi::Object::New(env);
    entry.Set("cardId", shard.card().id());
    entry.Set("slabLength", fromCount(env, shard.slabLength()));
    const bool isInUse = !storage.placement().channelsOf(shard.number()).empty();
    entry.Set("isUnoptimized", isInUse && shard.card().storageOptimizer() == Optimizer::Off);
    shards.Set(shard.number(), entry);
  }
  auto cycle = Napi::Array::New(env);
  for (u32 channel = 0; channel < storage.placement().channelCount(); ++channel) {
    cycle.Set(channel, storage.placement().homeOf(channel).shard);
  }
  auto description = Napi::Object::New(env);
  description.Set("id", fromCount(env, array.id()));
  description.Set("owner", Environment::of(env)->owner());
  description.Set("length", fromCount(env, array.extent().length()));
  description.Set("pageSize", fromCount(env, storage.geometry().pageSize));
  description.Set("frameCount", array.table().frameCount());
  description.Set("hasWaitingKernels", storage.hasWaitingKernels());
  description.Set("shards", shards);
  description.Set("cycle", cycle);
  return description;
}

Napi::Value closeArray(const Call& call) {
  unwrap<Attachment>(call[0]).close();
  return {};
}

}  // namespace

void registerLifetime(Napi::Object exports) {
  exportFunction(exports, "createArray", createArray);
  exportFunction(exports, "attachArray", attachArray);
  exportFunction(exports, "describeArray", describeArray);
  exportFunction(exports, "closeArray", closeArray);
}

}  // namespace vma::addon

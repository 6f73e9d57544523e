// The calls about single elements and the cache. Each takes an array's handle first.
#include "addon/attachment.h"
#include "addon/exports.h"

namespace vma::addon {
namespace {

using Caching = PagedArray::Caching;

PagedArray::Address toAddress(const Call& call) {
  return {toCount(call[1]), toCount(call[2])};
}

/// (array, index, offset, size, writes) → where those bytes now are in the cache's memory
Napi::Value fault(const Call& call) {
  Attachment& attachment = Attachment::from(call[0]);
  const PagedArray::Address address = toAddress(call);
  const u64 size = toCount(call[3]);
  const Access access = toFlag(call[4]) ? Access::Write : Access::Read;
  const PagedArray::Fault fault = attachment.array().fault(address, size, access);
  attachment.countLookup(fault.missed);
  if (!fault.offset && access == Access::Read) {
    attachment.array().load(address, attachment.spill().first(size), Caching::Bypass);
  }
  return fromCount(call.Env(), fault.offset.value_or(attachment.spillOffset()));
}

/// (array, index, offset, bytes, cached)
template <auto method>
Napi::Value access(const Call& call) {
  Attachment& attachment = Attachment::from(call[0]);
  const Caching caching = toFlag(call[4]) ? Caching::Fetch : Caching::Bypass;
  const bool missed = (attachment.array().*method)(toAddress(call), toBytes(call[3]), caching);
  if (caching == Caching::Fetch) attachment.countLookup(missed);
  return {};
}

Napi::Value store(const Call& call) {
  Attachment::from(call[0]).beginWrite();
  return access<&PagedArray::store>(call);
}

/// (array, index, bytes) → whether it has read the element
Napi::Value tryToLoad(const Call& call) {
  PagedArray& array = Attachment::from(call[0]).array();
  const bool isRead =
      array.tryToLoad({toCount(call[1]), 0}, toBytes(call[2]), WaitingKernel::Start::Never);
  return Napi::Boolean::New(call.Env(), isRead);
}

/// (array, hits, misses)
Napi::Value countLookups(const Call& call) {
  Attachment& attachment = Attachment::from(call[0]);
  attachment.countLookups(toCount(call[1]), toCount(call[2]));
  attachment.array().countMisses(toCount(call[2]));
  return {};
}

/// (array, index, expected, desired) → whether it was stored
Napi::Value compareExchange(const Call& call) {
  PagedArray& array = Attachment::from(call[0]).array();
  const bool stored = array.compareExchange(toCount(call[1]), toBytes(call[2]), toBytes(call[3]));
  return Napi::Boolean::New(call.Env(), stored);
}

/// (array, start, count)
Napi::Value prefetch(const Call& call) {
  const u64 start = toCount(call[1]);
  Attachment::from(call[0]).array().prefetch({start, start + toCount(call[2])});
  return {};
}

Napi::Value counters(const Call& call) {
  const Napi::Env env = call.Env();
  const Attachment& attachment = Attachment::from(call[0]);
  auto shards = Napi::Array::New(env);
  for (const Shard& shard : attachment.array().storage().shards()) {
    auto entry = Napi::Object::New(env);
    entry.Set("residentBytes", fromCount(env, shard.residentBytes()));
    entry.Set("bytesTo", fromCount(env, shard.bytesTo));
    entry.Set("bytesFrom", fromCount(env, shard.bytesFrom));
    shards.Set(shard.number(), entry);
  }
  const PagedArray::Counters counters = attachment.array().counters();
  auto result = Napi::Object::New(env);
  result.Set("hits", fromCount(env, attachment.hits()));
  result.Set("misses", fromCount(env, counters.misses));
  result.Set("evictions", fromCount(env, counters.evictions));
  result.Set("shards", shards);
  return result;
}

Napi::Value threadLookups(const Call& call) {
  const Environment::Lookups& lookups = Environment::of(call.Env())->lookups;
  auto result = Napi::Object::New(call.Env());
  result.Set("hits", fromCount(call.Env(), lookups.hits));
  result.Set("misses", fromCount(call.Env(), lookups.misses));
  return result;
}

}  // namespace

void registerElements(Napi::Object exports) {
  exportFunction(exports, "fault", fault);
  exportFunction(exports, "load", access<&PagedArray::load>);
  exportFunction(exports, "store", store);
  exportFunction(exports, "compareExchange", compareExchange);
  exportFunction(exports, "tryToLoad", tryToLoad);
  exportFunction(exports, "countLookups", countLookups);
  exportFunction(exports, "prefetch", prefetch);
  exportFunction(exports, "counters", counters);
  exportFunction(exports, "threadLookups", threadLookups);
}

}  // namespace vma::addon

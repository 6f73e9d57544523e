#include "addon/call.h"
#include "addon/exports.h"
#include "engine/card_registry.h"
#include "engine/link_probe.h"

namespace vma::addon {
namespace {

Napi::Value listCards(const Call& call) {
  const Napi::Env env = call.Env();
  auto list = Napi::Array::New(env);
  for (const Card* card : CardRegistry::instance().list()) {
    const DeviceInfo& info = card->info();
    auto entry = Napi::Object::New(env);
    entry.Set("id", card->id());
    entry.Set("name", info.name);
    entry.Set("vendor", info.vendor);
    entry.Set("kind", nameOf(info.kind));
    entry.Set("memoryBytes", fromCount(env, info.memoryBytes));
    entry.Set("sharesRam", info.sharesRam);
    entry.Set("driver", info.driver);
    entry.Set("extensions", info.extensions);
    entry.Set("computeUnits", info.computeUnits);
    entry.Set("maxGroupSize", fromCount(env, info.maxWorkGroupSize));
    entry.Set("localMemoryBytes", fromCount(env, info.localMemoryBytes));
    entry.Set("maxParameterBytes", fromCount(env, info.maxParameterBytes));
    entry.Set("maxBufferBytes", fromCount(env, info.maxBufferBytes));
    list.Set(list.Length(), entry);
  }
  return list;
}

Napi::Value freeBytes(const Call& call) {
  return fromCount(call.Env(), CardRegistry::instance().find(toText(call[0])).freeBytes());
}

Napi::Value hasWaitingKernel(const Call& call) {
  Card& card = CardRegistry::instance().find(toText(call[0]));
  return Napi::Boolean::New(call.Env(), card.hasWaitingKernel());
}

Napi::Value openClProblem(const Call& call) {
  const std::string& problem = CardRegistry::instance().openClProblem();
  return problem.empty() ? call.Env().Undefined() : Napi::String::New(call.Env(), problem);
}

Napi::Value leftOutDevices(const Call& call) {
  auto list = Napi::Array::New(call.Env());
  for (const std::string& reason : CardRegistry::instance().leftOut()) {
    list.Set(list.Length(), reason);
  }
  return list;
}

Napi::Value measureCardLink(const Call& call) {
  Card& card = CardRegistry::instance().find(toText(call[0]));
  const LinkRates rates = measureLink(card, toCount(call[1]));
  auto link = Napi::Object::New(call.Env());
  link.Set("readBytesPerSecond", rates.readBytesPerSecond);
  link.Set("writeBytesPerSecond", rates.writeBytesPerSecond);
  link.Set("latencyMicros", rates.latencyMicros);
  return link;
}

}  // namespace

void registerCards(Napi::Object exports) {
  exportFunction(exports, "listCards", listCards);
  exportFunction(exports, "freeBytes", freeBytes);
  exportFunction(exports, "hasWaitingKernel", hasWaitingKernel);
  exportFunction(exports, "openClProblem", openClProblem);
  exportFunction(exports, "leftOutDevices", leftOutDevices);
  exportFunction(exports, "measureLink", measureCardLink);
}

}  // namespace vma::addon

// The addon, with a few more functions to make rigged cards. Tests and simulations load it in the
// real one's place: see test/support/rig.js.
#include "addon/call.h"
#include "addon/exports.h"
#include "engine/card_registry.h"
#include "rigged_device.h"

namespace vma::test {
namespace {

using namespace addon;

Card& cardOf(Napi::Value id) {
  return CardRegistry::instance().find(toText(id));
}

RiggedDevice& deviceOf(Napi::Value id) {
  auto* device = dynamic_cast<RiggedDevice*>(cardOf(id).device().get());
  require(device != nullptr, "a rigged card");
  return *device;
}

/// (real card's id, the members of `Rigging`) → id
Napi::Value addRiggedCard(const Call& call) {
  const auto options = call[1].As<Napi::Object>();
  const auto count = [&](const char* name) {
    return options.Has(name) ? toCount(options.Get(name)) : 0;
  };
  const auto flag = [&](const char* name) -> bool { return options.Get(name).ToBoolean(); };
  const Rigging rigging{.name = toText(options.Get("name")),
                        .memoryBytes = count("memoryBytes"),
                        .maxBufferBytes = count("maxBufferBytes"),
                        .bytesPerSecond = count("bytesPerSecond"),
                        .latencyMicros = count("latencyMicros"),
                        .kernelGroupSize = count("kernelGroupSize"),
                        .localMemoryBytes = count("localMemoryBytes"),
                        .maxParameterBytes = count("maxParameterBytes"),
                        .lacksDoubles = flag("lacksDoubles"),
                        .hasVram = flag("hasVram"),
                        .lacksMappedMemory = flag("lacksMappedMemory"),
                        .waits = flag("waits"),
                        .launchMicros = count("launchMicros"),
                        .batchMicros = count("batchMicros")};
  const auto device = std::make_shared<RiggedDevice>(cardOf(call[0]).device(), rigging);
  return Napi::String::New(call.Env(), CardRegistry::instance().add(device).id());
}

/// (id, spared, count, whether it shows only at the wait)
Napi::Value failCalls(const Call& call) {
  using Timing = RiggedDevice::Timing;
  const Timing atOnce = toFlag(call[4]) ? Timing::AtOnceAsLackOfMemory : Timing::AtOnce;
  const Timing timing = toFlag(call[3]) ? Timing::AtTheWait : atOnce;
  deviceOf(call[0]).fail(toCount(call[1]), toCount(call[2]), timing);
  return {};
}

/// (id, right text, wrong text, whether also without the optimizer)
Napi::Value miscompile(const Call& call) {
  deviceOf(call[0]).miscompile({toText(call[1]), toText(call[2]), toFlag(call[3])});
  return {};
}

/// (id)
Napi::Value inspectCard(const Call& call) {
  const Napi::Env env = call.Env();
  const RiggedDevice& device = deviceOf(call[0]);
  auto result = Napi::Object::New(env);
  result.Set("calls", fromCount(env, device.calls()));
  result.Set("failures", fromCount(env, device.failures()));
  result.Set("launches", fromCount(env, device.launches()));
  result.Set("batches", fromCount(env, device.batches()));
  result.Set("rehearsals", fromCount(env, device.rehearsals()));
  result.Set("pins", fromCount(env, device.livePins()));
  result.Set("allocatedBytes", fromCount(env, cardOf(call[0]).allocatedBytes()));
  result.Set("spareBytes", fromCount(env, cardOf(call[0]).spares().bytes()));
  return result;
}

Napi::Object registerWithRigging(Napi::Env env, Napi::Object exports) {
  exportFunction(exports, "addRiggedCard", addRiggedCard);
  exportFunction(exports, "failCalls", failCalls);
  exportFunction(exports, "miscompile", miscompile);
  exportFunction(exports, "inspectCard", inspectCard);
  return registerAll(env, exports);
}

}  // namespace
}  // namespace vma::test

using vma::test::registerWithRigging;

NODE_API_MODULE(vma_test, registerWithRigging)

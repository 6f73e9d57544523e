#include "addon/environment.h"

#include <algorithm>
#include <array>
#include <utility>

#include "addon/attachment.h"
#include "table/table.h"

namespace vma::addon {
namespace {

/// For one array or pin. More makes V8 collect over and over while it is rightly alive.
constexpr u64 kMostPressure = 32 * kMiB;
constexpr std::int64_t kPressureSlack = 2 * kMostPressure;

std::atomic<u32> nextOwner = FrameTable::kFirstOwner;

Napi::Value setErrorFactory(const Call& call) {
  require(call[0].IsFunction(), "a function");
  Environment::of(call.Env())->setErrorFactory(call[0].As<Napi::Function>());
  return {};
}

Napi::Value cancel(const Call& call) {
  Environment::of(call.Env())->completions().cancel(toCount(call[0]));
  return {};
}

Napi::Value finish(const Call& call) {
  Environment::of(call.Env())->completions().finish(toCount(call[0]));
  return {};
}

Napi::Value poll(const Call& call) {
  Environment::of(call.Env())->completions().poll();
  return {};
}

/// (whether JavaScript may still use the arrays)
Napi::Value drain(const Call& call) {
  Environment::of(call.Env())->drain(toFlag(call[0]));
  return {};
}

}  // namespace

// Hooks run last in, first out: ours must come after the one that `Completions` brings with it.
void Environment::install(Napi::Env env) {
  auto environment = std::make_unique<std::shared_ptr<Environment>>(new Environment(env));
  env.AddCleanupHook([environment = *environment] { environment->cleanUp(); });
  env.SetInstanceData(environment.release());
}

const std::shared_ptr<Environment>& Environment::of(Napi::Env env) {
  return *env.GetInstanceData<std::shared_ptr<Environment>>();
}

Environment::Environment(Napi::Env env)
    : env_(env), owner_(nextOwner++), completions_(env, *this) {}

napi_value Environment::makeError(const Error& error) {
  if (errorFactory_.IsEmpty()) return Napi::Error::New(env_, error.what()).Value();
  const std::array<napi_value, 2> arguments{Napi::String::New(env_, error.codeName()),
                                            Napi::String::New(env_, error.what())};
  return callQuietly(errorFactory_, arguments);
}

// Throwing fails only where an exception is pending already, or the thread is ending.
void Environment::raise(const Error& error) {
  if (napi_value value = makeError(error)) napi_throw(env_, value);
}

// V8 may answer each rise with a full collection. So what it was told falls only with some slack,
// and a program that makes and closes one array after another causes none.
void Environment::changePressure(std::int64_t bytes) {
  pressure_ += bytes;
  const std::int64_t told = std::clamp(toldPressure_, pressure_, pressure_ + kPressureSlack);
  const std::int64_t change = told - std::exchange(toldPressure_, told);
  std::int64_t total = 0;
  if (change != 0) napi_adjust_external_memory(env_, change, &total);
}

// On a shared array, the reads that are left are other threads', which cancel them as they end.
void Environment::drain(bool mayArraysStillBeUsed) {
  for (Attachment* attachment : attachments_) {
    attachment->endSnapshots();  // No save can go on without the event loop.
  }
  if (!mayArraysStillBeUsed) completions_.cancelUnseen();
  completions_.waitForAll();
  for (Attachment* attachment : attachments_) {
    attachment->array().fence(attachment->isShared() ? Access::Read : Access::Write)->run();
  }
}

// Locks first: whatever we wait for after that may be waiting for one of them.
void Environment::cleanUp() {
  for (Attachment* attachment : attachments_) {
    attachment->array().table().recover(owner_);
    if (const auto table = attachment->weakTable().lock()) table->releaseHoldsOf(owner_);
    attachment->endSnapshots();
  }
  completions_.abandon();
  while (!attachments_.empty()) {
    (*attachments_.begin())->close();
  }
  errorFactory_.Reset();
}

MemoryPressure::MemoryPressure(Napi::Env env, u64 bytes)
    : environment_(Environment::of(env)),
      bytes_(static_cast<std::int64_t>(std::min(bytes, kMostPressure))) {
  environment_->changePressure(bytes_);
}

napi_value callQuietly(const Napi::FunctionReference& function,
                       std::span<const napi_value> arguments) {
  const Napi::Env env = function.Env();
  napi_value result = nullptr;
  const napi_status status = napi_call_function(env, env.Undefined(), function.Value(),
                                                arguments.size(), arguments.data(), &result);
  return status == napi_ok ? result : nullptr;
}

void registerEnvironment(Napi::Object exports) {
  exportFunction(exports, "setErrorFactory", setErrorFactory);
  exportFunction(exports, "cancel", cancel);
  exportFunction(exports, "finish", finish);
  exportFunction(exports, "poll", poll);
  exportFunction(exports, "drain", drain);
}

}  // namespace vma::addon

// What every function that JavaScript can call is made of.
#pragma once

#include <napi.h>

#include <functional>
#include <string>
#include <vector>

#include "engine/operation.h"
#include "paging/index_batch.h"

namespace vma::addon {

using Call = Napi::CallbackInfo;
using Function = Napi::Value (*)(const Call&);

/// Exports a function. Whatever it throws reaches JavaScript as a coded error.
void exportFunction(Napi::Object exports, const char* name, Function function);

/// Each throws Code::InvalidArgument for a value of another kind.
u64 toCount(Napi::Value value);
bool toFlag(Napi::Value value);
std::string toText(Napi::Value value);
std::vector<Napi::Value> toList(Napi::Value value);
/// The memory of any typed array.
Bytes toBytes(Napi::Value value);
IndexList toIndices(Napi::Value value);

inline Napi::Number fromCount(Napi::Env env, u64 count) {
  return Napi::Number::New(env, static_cast<double>(count));
}

/// Makes an operation's result. It runs on the JavaScript thread, and only after a success.
using MakeResult = std::function<Napi::Value(Napi::Env)>;

/// Who can see what an operation does, which decides whether it matters once its thread is ending.
enum class Effect { OwnThread, AllThreads };

/// Without a callback, runs a submitted operation to its end and returns its result.
///
/// With one, starts it and returns a ticket that can cancel or finish it. Later it calls
/// `callback(error)` or `callback(undefined, result)`. Until then the process stays alive, and so
/// do the values in `keep`. Memory that the operation uses must be shared or out of users' reach,
/// since a reference doesn't stop a transfer or a resize.
Napi::Value runOrStart(const OperationPtr& operation, Effect effect, Napi::Value callback,
                       const std::vector<Napi::Value>& keep = {}, MakeResult makeResult = nullptr);

/// A JavaScript value that owns a `T`, which must have a `static constexpr napi_type_tag kTag`.
template <typename T>
Napi::Value wrap(Napi::Env env, std::unique_ptr<T> object) {
  const auto external = Napi::External<T>::New(
      env, object.get(), [](Napi::Env /*env*/, T* owned) { std::default_delete<T>()(owned); });
  std::ignore = object.release();
  external.TypeTag(&T::kTag);
  return external;
}

template <typename T>
T& unwrap(Napi::Value value) {
  require(value.IsExternal(), "a native handle");
  const auto external = value.As<Napi::External<T>>();
  require(external.CheckTypeTag(&T::kTag), "a native handle of the right kind");
  return *external.Data();
}

}  // namespace vma::addon

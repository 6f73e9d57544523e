#include "addon/call.h"

#include <algorithm>
#include <cmath>

#include "addon/environment.h"

namespace vma::addon {
namespace {

struct TypedMemory {
  napi_typedarray_type type = napi_uint8_array;
  std::size_t length = 0;
  void* data = nullptr;
};

// Not Napi::TypedArray, whose way to the data leads through an ArrayBuffer, which shared memory
// doesn't have.
TypedMemory toTypedMemory(Napi::Value value) {
  TypedMemory memory;
  const napi_status status = napi_get_typedarray_info(
      value.Env(), value, &memory.type, &memory.length, &memory.data, nullptr, nullptr);
  require(status == napi_ok, "a typed array");
  return memory;
}

template <typename T>
std::span<const T> spanOf(const TypedMemory& memory) {
  return {static_cast<const T*>(memory.data), memory.length};
}

}  // namespace

void exportFunction(Napi::Object exports, const char* name, Function function) {
  const auto guarded = [function](const Call& call) -> Napi::Value {
    try {
      return function(call);
    } catch (const Napi::Error&) {
      throw;
    } catch (...) {
      Environment::of(call.Env())->raise(Error::from(std::current_exception()));
      return {};
    }
  };
  exports.Set(name, Napi::Function::New(exports.Env(), guarded, name));
}

u64 toCount(Napi::Value value) {
  double number = -1;
  const bool isNumber = napi_get_value_double(value.Env(), value, &number) == napi_ok;
  require(isNumber && number >= 0 && number <= 0x1p53 && std::floor(number) == number,
          "a whole number");
  return static_cast<u64>(number);
}

bool toFlag(Napi::Value value) {
  bool flag = false;
  require(napi_get_value_bool(value.Env(), value, &flag) == napi_ok, "true or false");
  return flag;
}

std::string toText(Napi::Value value) {
  require(value.IsString(), "a string");
  return value.As<Napi::String>().Utf8Value();
}

std::vector<Napi::Value> toList(Napi::Value value) {
  require(value.IsArray(), "an array");
  const auto array = value.As<Napi::Array>();
  std::vector<Napi::Value> items(array.Length());
  for (u32 i = 0; i < items.size(); ++i) {
    items[i] = array.Get(i);
  }
  return items;
}

Bytes toBytes(Napi::Value value) {
  const TypedMemory memory = toTypedMemory(value);
  const u64 width =
      memory.type == napi_uint8_array ? 1 : value.As<Napi::TypedArray>().ElementSize();
  return {static_cast<std::byte*>(memory.data), memory.length * width};
}

IndexList toIndices(Napi::Value value) {
  const TypedMemory memory = toTypedMemory(value);
  switch (memory.type) {
    case napi_int32_array:
      return spanOf<std::int32_t>(memory);
    case napi_uint32_array:
      return spanOf<u32>(memory);
    case napi_float64_array:
      return spanOf<double>(memory);
    case napi_bigint64_array:  // A negative one reads as too large.
    case napi_biguint64_array:
      return spanOf<u64>(memory);
    default:
      throw Error(Code::InvalidArgument, "Expected a typed array that can hold indices");
  }
}

Napi::Value runOrStart(const OperationPtr& operation, Effect effect, Napi::Value callback,
                       const std::vector<Napi::Value>& keep, MakeResult makeResult) {
  const Napi::Env env = callback.Env();
  if (callback.IsUndefined()) {
    operation->run();
    return makeResult ? makeResult(env) : Napi::Value();
  }
  u64 ticket = 0;
  try {
    Completions& completions = Environment::of(env)->completions();
    ticket = completions.add(operation, effect, callback, keep, std::move(makeResult));
  } catch (...) {
    operation->cancel();  // It has claims, which only its end gives up.
    throw;
  }
  operation->start();
  return fromCount(env, ticket);
}

}  // namespace vma::addon

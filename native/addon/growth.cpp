// The calls about a resizable array's length and VRAM. Each takes the array's handle first.
#include "addon/attachment.h"
#include "addon/exports.h"

namespace vma::addon {
namespace {

/// (array, length, waits) → the elements that have VRAM now
template <OperationPtr (Extent::*resize)(u64)>
Napi::Value changeCapacity(const Call& call) {
  Attachment& attachment = Attachment::from(call[0]);
  Extent& extent = attachment.array().extent();
  const OperationPtr operation = (extent.*resize)(toCount(call[1]));
  if (operation && toFlag(call[2])) {
    operation->wait();
    if (const std::optional<Error> failure = operation->error()) throw Error(*failure);
  }
  attachment.notePressure();
  return fromCount(call.Env(), extent.capacity());
}

/// (array) → length
Napi::Value sharedLength(const Call& call) {
  return fromCount(call.Env(), Attachment::from(call[0]).array().extent().length());
}

/// (array, function)
Napi::Value whileAppending(const Call& call) {
  Attachment& attachment = Attachment::from(call[0]);
  const Extent::Appending appending(attachment.array().extent());
  // What it throws stays pending for the caller, and a thread that is terminated just returns here.
  napi_value result = nullptr;
  std::ignore = napi_call_function(call.Env(), call.This(), call[1], 0, nullptr, &result);
  attachment.noteNewLength(std::nullopt);
  return {};
}

/// (array, length, withNextWrite). Only within `whileAppending`.
Napi::Value setSharedLength(const Call& call) {
  Attachment& attachment = Attachment::from(call[0]);
  if (toFlag(call[2])) {
    attachment.noteNewLength(toCount(call[1]));
  } else {
    attachment.array().extent().setLength(toCount(call[1]));
  }
  return {};
}

}  // namespace

void registerGrowth(Napi::Object exports) {
  exportFunction(exports, "reserve", changeCapacity<&Extent::reserve>);
  exportFunction(exports, "trim", changeCapacity<&Extent::trim>);
  exportFunction(exports, "sharedLength", sharedLength);
  exportFunction(exports, "whileAppending", whileAppending);
  exportFunction(exports, "setSharedLength", setSharedLength);
}

}  // namespace vma::addon

#include "addon/call.h"
#include "addon/exports.h"
#include "base/platform.h"

namespace vma::addon {
namespace {

/// (descriptor, exclusive) → 'locked', 'busy' or 'unsupported'
Napi::Value tryLockFile(const Call& call) {
  const auto result = platform::tryLockFile(static_cast<int>(toCount(call[0])), toFlag(call[1]));
  if (result == platform::FileLock::Locked) return Napi::String::New(call.Env(), "locked");
  return Napi::String::New(call.Env(), result == platform::FileLock::Busy ? "busy" : "unsupported");
}

}  // namespace

void registerFiles(Napi::Object exports) {
  exportFunction(exports, "tryLockFile", tryLockFile);
}

}  // namespace vma::addon

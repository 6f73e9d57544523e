#include "addon/attachment.h"
#include "addon/exports.h"
#include "base/platform.h"

namespace vma::addon {
namespace {

/// Keeps shared memory pinned, and alive for as long as it is.
class PinnedMemory : Immovable {
 public:
  static constexpr napi_type_tag kTag{0x766d612d70696e6e, 0x65645e0b7731c8f2};

  PinnedMemory(std::span<Card* const> cards, Napi::Value view)
      : bytes_(toBytes(view)),
        pressure_(view.Env(), bytes_.size()),
        reference_(Napi::Persistent(view)),
        region_(PinnedRegion::pin(cards, bytes_)) {}

  void unpin(bool discard) {
    if (!region_) return;
    region_.reset();
    if (discard) platform::discardMemory(bytes_);
    reference_.Reset();
  }

 private:
  Bytes bytes_;
  MemoryPressure pressure_;
  Napi::Reference<Napi::Value> reference_;
  std::shared_ptr<PinnedRegion> region_;
};

/// (view) → the bytes to skip for an address that drivers like to pin
Napi::Value alignmentGap(const Call& call) {
  const auto address = reinterpret_cast<std::uintptr_t>(toBytes(call[0]).data());
  return fromCount(call.Env(), roundUp(address, platform::kPageAlignment) - address);
}

/// (array, view) → handle
Napi::Value pin(const Call& call) {
  const auto cards = Attachment::from(call[0]).array().storage().cardsInUse();
  return wrap(call.Env(), std::make_unique<PinnedMemory>(cards, call[1]));
}

/// (handle, discard)
Napi::Value unpin(const Call& call) {
  unwrap<PinnedMemory>(call[0]).unpin(toFlag(call[1]));
  return {};
}

}  // namespace

void registerPinning(Napi::Object exports) {
  exportFunction(exports, "alignmentGap", alignmentGap);
  exportFunction(exports, "pin", pin);
  exportFunction(exports, "unpin", unpin);
}

}  // namespace vma::addon

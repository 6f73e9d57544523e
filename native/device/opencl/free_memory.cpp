#include "device/opencl/free_memory.h"

#include <string>
#include <string_view>

#include "base/platform.h"
#include "device/opencl/api.h"

namespace vma::cl {
namespace {

/// The three calls that we need of NVIDIA's management library. Each returns 0 on success.
class Nvml {
 public:
  Nvml() : library_(platform::loadLibrary(platform::Library::Nvml)) {
    ready_ = library_ != nullptr && call("nvmlInit_v2");
  }

  void* find(const Uuid& uuid) const {
    void* device = nullptr;
    const bool found = ready_ && call("nvmlDeviceGetHandleByUUID", spell(uuid).c_str(), &device);
    return found ? device : nullptr;
  }

  std::optional<u64> freeBytes(void* device) const {
    struct {
      u64 total, free, used;
    } memory{};
    if (!call("nvmlDeviceGetMemoryInfo", device, &memory)) return std::nullopt;
    return memory.free;
  }

 private:
  template <typename... Arguments>
  bool call(const char* name, Arguments... arguments) const {
    auto function = reinterpret_cast<int (*)(Arguments...)>(platform::findSymbol(library_, name));
    return function != nullptr && function(arguments...) == 0;
  }

  static std::string spell(const Uuid& uuid) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::string text = "GPU";
    for (u64 i = 0; i < uuid.size(); ++i) {
      if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
      text += kDigits[uuid[i] / 16];
      text += kDigits[uuid[i] % 16];
    }
    return text;
  }

  void* library_;
  bool ready_ = false;
};

}  // namespace

FreeMemoryGauge::FreeMemoryGauge(const Found& device) : device_(device) {
  if (device.uuid && hasExtension(device.info, "cl_nv_device_attribute_query")) {
    nvmlDevice_ = immortal<Nvml>().find(*device.uuid);
  }
}

std::optional<u64> FreeMemoryGauge::read() const {
  if (device_.info.sharesRam) return platform::availableRamBytes();
  if (nvmlDevice_ != nullptr) return immortal<Nvml>().freeBytes(nvmlDevice_);
  if (hasExtension(device_.info, "cl_amd_device_attribute_query")) {
    std::array<Size, 2> kibibytes{};  // In all, and in the largest block.
    const Int status = api().GetDeviceInfo(device_.id, DEVICE_GLOBAL_FREE_MEMORY_AMD,
                                           sizeof kibibytes, kibibytes.data(), nullptr);
    if (status == SUCCESS) return kibibytes[0] * kKiB;
  }
  return std::nullopt;
}

}  // namespace vma::cl

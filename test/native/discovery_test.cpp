// Discovery, on made-up platforms.
#include "device/opencl/discovery.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <cstring>

namespace vma::cl {
namespace {

using testing::ElementsAre;

struct FakeDevice {
  std::string name;
  unsigned char uuid = 0;
  Uint bus = 0;
  bool isBroken = false;
  std::string language = "OpenCL C 1.2";
};

struct FakePlatform {
  std::vector<FakeDevice> devices;
  bool isBroken = false;
};

std::vector<FakePlatform> platforms;

template <typename Id, typename Item>
Int list(std::vector<Item>& items, Uint room, Id* ids, Uint* count) {
  for (Uint n = 0; n < room; ++n) {
    ids[n] = reinterpret_cast<Id>(&items[n]);
  }
  if (count != nullptr) *count = static_cast<Uint>(items.size());
  return SUCCESS;
}

Int getPlatforms(Uint room, PlatformId* ids, Uint* count) {
  // As the Khronos loader does.
  if (char* drivers = std::getenv("OCL_ICD_FILENAMES")) drivers[std::strcspn(drivers, ":")] = 0;
  return list(platforms, room, ids, count);
}

Int getDevices(PlatformId id, Flags /*types*/, Uint room, DeviceId* ids, Uint* count) {
  auto& platform = *reinterpret_cast<FakePlatform*>(id);
  if (platform.isBroken) return OUT_OF_HOST_MEMORY;
  return platform.devices.empty() ? DEVICE_NOT_FOUND : list(platform.devices, room, ids, count);
}

Int getInfo(DeviceId id, Uint name, Size room, void* value, Size* size) {
  const auto& device = *reinterpret_cast<FakeDevice*>(id);
  if (device.isBroken) return OUT_OF_HOST_MEMORY;
  std::string bytes(room, '\0');
  if (name == DEVICE_NAME || name == DEVICE_VENDOR) {
    bytes = device.name;
  } else if (name == DEVICE_OPENCL_C_VERSION) {
    bytes = device.language;
  } else if (name == DRIVER_VERSION) {
    bytes = "22.3";
  } else if (name == DEVICE_EXTENSIONS) {
    bytes = "cl_khr_device_uuid cl_khr_pci_bus_info";
  } else if (name == DEVICE_UUID_KHR || name == DEVICE_PCI_BUS_INFO_KHR) {
    bytes[0] = static_cast<char>(name == DEVICE_UUID_KHR ? device.uuid : device.bus);
  } else {
    bytes[0] = DEVICE_TYPE_GPU;  // It serves as any flag or size too.
  }
  if (value != nullptr) std::memcpy(value, bytes.data(), room);
  if (size != nullptr) *size = bytes.size();
  return SUCCESS;
}

Int getPlatformInfo(PlatformId /*id*/, Uint /*name*/, Size room, void* value, Size* size) {
  const std::string name = "Fake";
  if (value != nullptr) std::memcpy(value, name.data(), room);
  if (size != nullptr) *size = name.size();
  return SUCCESS;
}

Discovery discoverAmong(std::vector<FakePlatform> given) {
  platforms = std::move(given);
  Api api;
  api.GetPlatformIDs = getPlatforms;
  api.GetDeviceIDs = getDevices;
  api.GetDeviceInfo = getInfo;
  api.GetPlatformInfo = getPlatformInfo;
  return discover(api);
}

std::vector<std::string> namesAmong(std::vector<FakePlatform> given) {
  const Discovery discovery = discoverAmong(std::move(given));
  EXPECT_NE(discovery.devices.empty(), discovery.problem.empty());
  std::vector<std::string> names;
  names.reserve(discovery.devices.size());
  for (const Found& found : discovery.devices) {
    names.push_back(found.info.name);
  }
  return names;
}

TEST(Discovery, PassesOverWhatIsEmptyOrBroken) {
  const FakePlatform broken{{{"a"}}, true};
  const FakePlatform mixed{{{.name = "b", .isBroken = true}, {"c"}}};
  EXPECT_THAT(namesAmong({{}, broken, mixed}), ElementsAre("c"));
  EXPECT_THAT(namesAmong({{}, broken}), ElementsAre());
}

TEST(Discovery, LeavesOutAnOldLanguageAndSaysWhy) {
  const FakePlatform mesa{{{.name = "old", .language = "OpenCL C 1.1 Mesa"}, {"new"}}};
  EXPECT_THAT(namesAmong({mesa}), ElementsAre("new"));
  EXPECT_THAT(
      discoverAmong({mesa}).leftOut,
      ElementsAre("old (Fake 22.3) has only OpenCL C 1.1 Mesa, and the kernels need OpenCL C 1.2"));
}

TEST(Discovery, ListsACardOnceByItsUuidOrItsAddress) {
  const FakePlatform first{{{"a", 1, 10}, {"b", 2, 20}}};
  const FakePlatform second{{{"same uuid", 1, 0}, {"same address", 0, 20}, {"c", 3, 30}}};
  EXPECT_THAT(namesAmong({first, second}), ElementsAre("a", "b", "c"));
}

TEST(Discovery, KeepsPartitionsAndNamelessTwins) {
  const FakePlatform partitions{{{"a", 1, 10}, {"b", 2, 10}}};
  const FakePlatform twins{{{"twin"}, {"twin"}}};
  EXPECT_THAT(namesAmong({partitions, twins}), ElementsAre("a", "b", "twin", "twin"));
}

TEST(Discovery, LeavesTheListOfDriversWhole) {
  setenv("OCL_ICD_FILENAMES", "first.so:second.so", 1);
  namesAmong({});
  EXPECT_STREQ(std::getenv("OCL_ICD_FILENAMES"), "first.so:second.so");
  unsetenv("OCL_ICD_FILENAMES");
}

}  // namespace
}  // namespace vma::cl

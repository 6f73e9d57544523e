#include "engine/card_registry.h"

#include <algorithm>

#include "base/error.h"
#include "device/host/host_device.h"
#include "device/opencl/api.h"
#include "device/opencl/opencl_device.h"

namespace vma {
namespace {

/// Oclgrind's runtime has no locks, and corrupts the heap when two threads call it at once.
bool lacksThreadSafety(const cl::Found& found) {
  return found.info.driver.starts_with("Oclgrind");
}

cl::Discovery searchOpenCl() {
  try {
    cl::Discovery discovery = cl::discover(cl::api());
    if (std::ranges::any_of(discovery.devices, lacksThreadSafety)) cl::serializeCalls();
    return discovery;
  } catch (const Error& error) {
    return {{}, error.what(), {}};
  }
}

}  // namespace

CardRegistry::CardRegistry() {
  cl::Discovery discovery = searchOpenCl();
  openClProblem_ = discovery.problem;
  leftOut_ = discovery.leftOut;
  const auto rank = [](const cl::Found& found) {
    return std::pair(found.info.kind, found.info.sharesRam);
  };
  std::stable_sort(discovery.devices.begin(), discovery.devices.end(),
                   [&](const cl::Found& a, const cl::Found& b) { return rank(a) < rank(b); });
  for (cl::Found& found : discovery.devices) {
    add(cl::makeDevice(std::move(found)));
  }
  add(makeHostDevice());
}

std::vector<Card*> CardRegistry::list() {
  const std::lock_guard lock(mutex_);
  std::vector<Card*> cards;
  for (Card& card : cards_) {
    cards.push_back(&card);
  }
  return cards;
}

Card& CardRegistry::find(const std::string& id) {
  const std::lock_guard lock(mutex_);
  for (Card& card : cards_) {
    if (card.id() == id) return card;
  }
  throw Error(Code::InvalidArgument, "No card has the id " + id);
}

Card& CardRegistry::add(std::shared_ptr<Device> device) {
  const std::lock_guard lock(mutex_);
  const DeviceKind kind = device->info().kind;
  const auto number = std::count_if(cards_.begin(), cards_.end(),
                                    [&](const Card& card) { return card.info().kind == kind; });
  return cards_.emplace_back(nameOf(kind) + (":" + std::to_string(number)), std::move(device));
}

const char* nameOf(DeviceKind kind) {
  if (kind == DeviceKind::Gpu) return "gpu";
  return kind == DeviceKind::Cpu ? "cpu" : "host";
}

}  // namespace vma

#pragma once

#include <memory>

#include "device/device.h"

namespace vma {

/// The card that is always there: plain RAM, with every command done at once by its caller.
std::shared_ptr<Device> makeHostDevice();

}  // namespace vma

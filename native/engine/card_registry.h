#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "engine/card.h"

namespace vma {

/// The process's cards: GPUs, then OpenCL CPU devices, then the host card.
class CardRegistry : Immovable {
 public:
  /// The first call loads OpenCL and searches it.
  static CardRegistry& instance() { return immortal<CardRegistry>(); }

  std::vector<Card*> list();
  Card& find(const std::string& id);
  /// Its id is its kind and its number among that kind, as in "gpu:0".
  Card& add(std::shared_ptr<Device> device);
  /// Why there is no OpenCL device; empty if there is one.
  const std::string& openClProblem() const { return openClProblem_; }
  /// A sentence for each OpenCL platform or device that can't be used, with the reason.
  const std::vector<std::string>& leftOut() const { return leftOut_; }

 private:
  friend CardRegistry& immortal<CardRegistry>();
  CardRegistry();

  std::mutex mutex_;
  std::deque<Card> cards_;
  std::string openClProblem_;
  std::vector<std::string> leftOut_;
};

const char* nameOf(DeviceKind kind);

}  // namespace vma

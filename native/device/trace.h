// The profiler's log of device commands. While nothing records, a command pays for `isOn` alone.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "device/device.h"

namespace vma::trace {

/// lib/profiler/log.ts has the same order.
enum class Engine { Upload, Download, DeviceCopy, Kernel };

/// What a driver tells about a compiled program. Each text is empty where it doesn't.
struct CodeReport {
  /// NVIDIA's compute capability, such as "9.0".
  std::string architecture;
  /// The program's binary, which on NVIDIA's cards is text.
  std::string ptx;
  /// The assembler's account of each kernel's registers and local memory.
  std::string resources;
};

class CompiledCode : Immovable {
 public:
  virtual ~CompiledCode() = default;
  /// The first call may take as long as compiling the program did.
  virtual CodeReport report() const = 0;
};

struct Kernel {
  std::shared_ptr<const CompiledCode> code;
  std::string name;

  bool operator<(const Kernel& other) const {
    return std::tie(code, name) < std::tie(other.code, other.name);
  }
};

/// Times are nanoseconds. `issued` is on the host's clock, and the others on the device's.
struct Command {
  const DeviceInfo* device = nullptr;
  Engine engine = Engine::Kernel;
  u64 bytes = 0;
  Grid grid{};
  u64 issued = 0;
  u64 queued = 0;
  u64 start = 0;
  u64 end = 0;
};

/// What one recording saw.
struct Log {
  struct Entry {
    Command command;
    /// For a launch, a position in `kernels`.
    u64 kernel = 0;
  };

  /// On the host's clock. A log ends early if it fills up.
  Range time;
  bool full = false;
  std::vector<Entry> entries;
  std::vector<Kernel> kernels;
};

/// Collects the commands of all devices that are both issued and awaited during its life.
/// Recordings may overlap.
class Recording : Immovable {
 public:
  explicit Recording(u64 mostCommands);
  ~Recording() { stop(); }

  /// Only the first call finds anything.
  Log stop();

  static bool isOn() { return running_.load(std::memory_order_relaxed) > 0; }
  /// Gives a finished command to every recording. `kernel` is empty unless it was a launch.
  static void add(const Command& command, const Kernel& kernel);

 private:
  void take(const Command& command, const Kernel& kernel);

  static inline std::atomic<u64> running_ = 0;
  const u64 mostCommands_;
  Log log_;
  std::map<Kernel, u64> kernelNumbers_;
};

/// While this lives, the commands that its thread issues stay out of every recording. It is for
/// self-tests, which are none of the user's work.
class Unrecorded : Immovable {
 public:
  explicit Unrecorded(bool hides = true) : wasHiding_(std::exchange(isHiding_, hides)) {}
  ~Unrecorded() { isHiding_ = wasHiding_; }

  static bool isHiding() { return isHiding_; }

 private:
  static inline thread_local bool isHiding_ = false;
  const bool wasHiding_;
};

u64 hostNanos();

/// Runs a copy that the host does itself, and logs it.
template <typename Copy>
void timeHostCopy(const DeviceInfo& device, Engine engine, u64 bytes, Copy copy) {
  if (!Recording::isOn()) return copy();
  const u64 start = hostNanos();
  copy();
  Recording::add({&device, engine, bytes, {}, start, start, start, hostNanos()}, {});
}

}  // namespace vma::trace

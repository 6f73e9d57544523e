// Everything that differs between Linux, macOS and Windows is behind this header.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/types.h"

namespace vma::platform {

/// The alignment that drivers want of pinned memory: a page on every supported system.
constexpr u64 kPageAlignment = 16 * kKiB;

enum class Library { OpenCl, Nvml };

/// Loads a system library for the life of the process. Returns null where it is missing.
void* loadLibrary(Library library);
void* findSymbol(void* library, const char* name);

/// Node unloads an addon with the last worker that loaded it, under the feet of its threads.
void keepThisModuleLoaded();

/// The machine's RAM, or the limit of the process's cgroup where that is lower.
u64 totalRamBytes();
/// What the process can still take without swapping. Cached files count as available.
u64 availableRamBytes();

enum class FileLock { Locked, Busy, Unsupported };

/// Locks a file that Node has opened, without waiting. The lock belongs to that opening and ends
/// with it. It keeps out only other locks, those of this process too.
FileLock tryLockFile(int descriptor, bool exclusive);

void nameThisThread(const char* name);

/// Gives the RAM behind `memory` back to the system. It stays addressable, with any content.
void discardMemory(Bytes memory);

/// Copies through huge pages are some 5% faster. It is only a hint, and comes before the first use.
void preferHugePages(Bytes memory);

/// Zeroed, page-aligned memory that comes from the system and goes straight back to it.
class PageMemory : Immovable {
 public:
  explicit PageMemory(u64 size);
  ~PageMemory();

  Bytes bytes() const { return bytes_; }

 private:
  Bytes bytes_;
};

/// Puts back an environment variable whose text is changed in place during the guard's life.
class VariableGuard : Immovable {
 public:
  explicit VariableGuard(const char* name);
  ~VariableGuard();

 private:
  const char* name_;
  std::optional<std::string> saved_;
};

/// Puts back the signal handlers that a driver replaces during the guard's life. PoCL and its LLVM
/// take over fifteen, after which Node's listeners miss their signals. SIGFPE stays with the
/// driver, which needs it to survive an integer division by zero in a kernel.
class SignalGuard : Immovable {
 public:
  SignalGuard();
  ~SignalGuard();

 private:
  struct Saved;
  std::unique_ptr<Saved> saved_;
};

}  // namespace vma::platform

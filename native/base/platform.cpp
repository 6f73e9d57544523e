#include "base/platform.h"

#include <array>
#include <cstdlib>
#include <new>

#ifdef _WIN32
#define NOMINMAX
#include <windows.h>
#else
#include <dlfcn.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#endif

namespace vma::platform {
namespace {

/// The whole pages that lie inside `memory`.
Bytes innerPages(Bytes memory) {
  const auto address = reinterpret_cast<std::uintptr_t>(memory.data());
  const u64 skipped = roundUp(address, kPageAlignment) - address;
  if (memory.size() < skipped + kPageAlignment) return {};
  return memory.subspan(skipped, wholeUnitsWithin(memory.size() - skipped, kPageAlignment));
}

}  // namespace

#ifdef _WIN32

namespace {

/// NVIDIA's DCH drivers put NVML into System32, and its older "Standard" drivers here.
HMODULE loadNvmlOfStandardDriver() {
  std::array<wchar_t, MAX_PATH> path{};
  const DWORD length = ExpandEnvironmentStringsW(
      L"%ProgramW6432%\\NVIDIA Corporation\\NVSMI\\nvml.dll", path.data(), MAX_PATH);
  if (length == 0 || length > MAX_PATH) return nullptr;
  return LoadLibraryExW(path.data(), nullptr,
                        LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_SYSTEM32);
}

}  // namespace

void* loadLibrary(Library library) {
  const char* name = library == Library::OpenCl ? "OpenCL.dll" : "nvml.dll";
  const HMODULE module = LoadLibraryExA(name, nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  return module == nullptr && library == Library::Nvml ? loadNvmlOfStandardDriver() : module;
}

void* findSymbol(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

void keepThisModuleLoaded() {
  HMODULE module = nullptr;
  GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<LPCSTR>(&keepThisModuleLoaded), &module);
}

FileLock tryLockFile(int descriptor, bool exclusive) {
  // Node has its own copy of the C runtime, and only that one knows its descriptors.
  const auto handleOf =
      reinterpret_cast<HANDLE (*)(int)>(findSymbol(GetModuleHandleA(nullptr), "uv_get_osfhandle"));
  if (handleOf == nullptr) return FileLock::Unsupported;
  // Windows keeps readers out of locked bytes, so the locked byte lies past any file's end.
  OVERLAPPED position{};
  position.OffsetHigh = MAXLONG;
  const DWORD flags = LOCKFILE_FAIL_IMMEDIATELY | (exclusive ? LOCKFILE_EXCLUSIVE_LOCK : 0);
  if (LockFileEx(handleOf(descriptor), flags, 0, 1, 0, &position)) return FileLock::Locked;
  return GetLastError() == ERROR_LOCK_VIOLATION ? FileLock::Busy : FileLock::Unsupported;
}

void nameThisThread(const char* /*name*/) {}

void discardMemory(Bytes memory) {
  const Bytes pages = innerPages(memory);
  if (!pages.empty()) VirtualAlloc(pages.data(), pages.size(), MEM_RESET, PAGE_READWRITE);
}

void preferHugePages(Bytes /*memory*/) {}

PageMemory::PageMemory(u64 size) {
  void* data = VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (data == nullptr) throw std::bad_alloc();
  bytes_ = {static_cast<std::byte*>(data), size};
}

PageMemory::~PageMemory() {
  VirtualFree(bytes_.data(), 0, MEM_RELEASE);
}

struct SignalGuard::Saved {};
SignalGuard::SignalGuard() = default;
SignalGuard::~SignalGuard() = default;

VariableGuard::VariableGuard(const char* name) : name_(name) {}
VariableGuard::~VariableGuard() = default;

#else

namespace {

/// The base address of the executable or library that holds `address`.
const void* imageOf(const void* address) {
  Dl_info info{};
  return address != nullptr && dladdr(address, &info) != 0 ? info.dli_fbase : nullptr;
}

/// Whether a handler is a driver's. JavaScript may add a listener while a kernel compiles.
bool isForeign(const struct sigaction& action) {
  const void* image = imageOf(reinterpret_cast<const void*>(action.sa_handler));
  return image != nullptr && image != imageOf(dlsym(RTLD_DEFAULT, "uv_signal_start"));
}

}  // namespace

void* loadLibrary(Library library) {
#ifdef __APPLE__
  const char* openCl = "/System/Library/Frameworks/OpenCL.framework/OpenCL";
#else
  const char* openCl = "libOpenCL.so.1";
#endif
  return dlopen(library == Library::OpenCl ? openCl : "libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
}

void* findSymbol(void* library, const char* name) {
  return dlsym(library, name);
}

void keepThisModuleLoaded() {
  Dl_info info{};
  if (dladdr(reinterpret_cast<const void*>(&keepThisModuleLoaded), &info) != 0) {
    dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
}

FileLock tryLockFile(int descriptor, bool exclusive) {
  if (flock(descriptor, (exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0) return FileLock::Locked;
  return errno == EWOULDBLOCK ? FileLock::Busy : FileLock::Unsupported;
}

void nameThisThread(const char* name) {
#ifdef __APPLE__
  pthread_setname_np(name);
#else
  pthread_setname_np(pthread_self(), name);
#endif
}

void discardMemory(Bytes memory) {
  const Bytes pages = innerPages(memory);
  if (!pages.empty()) madvise(pages.data(), pages.size(), MADV_DONTNEED);
}

void preferHugePages([[maybe_unused]] Bytes memory) {
#ifdef MADV_HUGEPAGE
  madvise(memory.data(), memory.size(), MADV_HUGEPAGE);
#endif
}

PageMemory::PageMemory(u64 size) {
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  bytes_ = {static_cast<std::byte*>(data), size};
}

PageMemory::~PageMemory() {
  munmap(bytes_.data(), bytes_.size());
}

VariableGuard::VariableGuard(const char* name) : name_(name) {
  if (const char* text = std::getenv(name)) saved_ = text;
}

VariableGuard::~VariableGuard() {
  const char* text = std::getenv(name_);
  if (saved_ && text != nullptr && *saved_ != text) setenv(name_, saved_->c_str(), 1);
}

struct SignalGuard::Saved {
  static constexpr int kSignals = 32;
  std::array<struct sigaction, kSignals> actions{};
};

SignalGuard::SignalGuard() : saved_(std::make_unique<Saved>()) {
  for (int signal = 1; signal < Saved::kSignals; ++signal) {
    sigaction(signal, nullptr, &saved_->actions[signal]);
  }
}

SignalGuard::~SignalGuard() {
  for (int signal = 1; signal < Saved::kSignals; ++signal) {
    struct sigaction current {};
    if (signal == SIGFPE || sigaction(signal, nullptr, &current) != 0) continue;
    const struct sigaction& saved = saved_->actions[signal];
    if (current.sa_handler != saved.sa_handler && isForeign(current)) {
      sigaction(signal, &saved, nullptr);
    }
  }
}

#endif

}  // namespace vma::platform

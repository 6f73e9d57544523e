// How much RAM this process may use, on each operating system.
#include "base/platform.h"

#if defined(_WIN32)
#define NOMINMAX
#include <windows.h>
#elif defined(__APPLE__)
#include <mach/mach.h>
#include <unistd.h>
#else
#include <unistd.h>

#include <fstream>
#include <limits>

#include "base/cgroup.h"
#endif

namespace vma::platform {

#if defined(_WIN32)

namespace {

MEMORYSTATUSEX memoryStatus() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  return status;
}

}  // namespace

u64 totalRamBytes() {
  return memoryStatus().ullTotalPhys;
}

u64 availableRamBytes() {
  return memoryStatus().ullAvailPhys;
}

#elif defined(__APPLE__)

u64 totalRamBytes() {
  return static_cast<u64>(sysconf(_SC_PHYS_PAGES)) * static_cast<u64>(sysconf(_SC_PAGESIZE));
}

u64 availableRamBytes() {
  // Every call of mach_host_self adds a reference to the port, so it is called once.
  static const mach_port_t host = mach_host_self();
  vm_statistics64_data_t pages{};
  mach_msg_type_number_t size = HOST_VM_INFO64_COUNT;
  const kern_return_t status =
      host_statistics64(host, HOST_VM_INFO64, reinterpret_cast<host_info64_t>(&pages), &size);
  if (status != KERN_SUCCESS) return totalRamBytes();

  // Pages that were read ahead ("speculative") are counted both as free and as a file's.
  const u64 unused = pages.free_count - pages.speculative_count;
  const u64 reclaimable = u64{pages.external_page_count} + pages.purgeable_count;
  return (unused + reclaimable) * vm_kernel_page_size;
}

#else

namespace {

u64 machineTotalBytes() {
  return static_cast<u64>(sysconf(_SC_PHYS_PAGES)) * static_cast<u64>(sysconf(_SC_PAGESIZE));
}

u64 machineAvailableBytes() {
  std::ifstream meminfo("/proc/meminfo");
  std::string key;
  u64 kibibytes = 0;
  while (meminfo >> key >> kibibytes) {
    if (key == "MemAvailable:") return kibibytes * kKiB;
    meminfo.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return machineTotalBytes();
}

}  // namespace

u64 totalRamBytes() {
  return immortal<CgroupMemory>().totalBytes(machineTotalBytes());
}

u64 availableRamBytes() {
  return immortal<CgroupMemory>().availableBytes(machineAvailableBytes());
}

#endif

}  // namespace vma::platform

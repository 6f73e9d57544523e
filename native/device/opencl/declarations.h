// The part of OpenCL 1.2 that this library uses, so that it builds with no SDK installed.
// test/native/declarations_check.cpp holds every line here against the Khronos headers.
#pragma once

#include <cstddef>
#include <cstdint>

// The specification fixes these tags: they make our handle types the same types as Khronos's.
// NOLINTBEGIN(bugprone-reserved-identifier)
struct _cl_platform_id;
struct _cl_device_id;
struct _cl_context;
struct _cl_command_queue;
struct _cl_mem;
struct _cl_program;
struct _cl_kernel;
struct _cl_event;
// NOLINTEND(bugprone-reserved-identifier)

namespace vma::cl {

using Int = std::int32_t;
using Uint = std::uint32_t;
using Flags = std::uint64_t;
using Size = std::size_t;
using PlatformId = _cl_platform_id*;
using DeviceId = _cl_device_id*;
using ContextId = _cl_context*;
using QueueId = _cl_command_queue*;
using MemId = _cl_mem*;
using ProgramId = _cl_program*;
using KernelId = _cl_kernel*;
using EventId = _cl_event*;

// clang-format off

/// X(name without the prefix CL_, value)
#define VMA_CL_STATUSES(X)                          \
  X(SUCCESS, 0)                                     \
  X(DEVICE_NOT_FOUND, -1)                           \
  X(DEVICE_NOT_AVAILABLE, -2)                       \
  X(COMPILER_NOT_AVAILABLE, -3)                     \
  X(MEM_OBJECT_ALLOCATION_FAILURE, -4)              \
  X(OUT_OF_RESOURCES, -5)                           \
  X(OUT_OF_HOST_MEMORY, -6)                         \
  X(BUILD_PROGRAM_FAILURE, -11)                     \
  X(MAP_FAILURE, -12)                               \
  X(EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, -14) \
  X(INVALID_VALUE, -30)                             \
  X(INVALID_CONTEXT, -34)                           \
  X(INVALID_COMMAND_QUEUE, -36)                     \
  X(INVALID_MEM_OBJECT, -38)                        \
  X(INVALID_KERNEL_NAME, -46)                       \
  X(INVALID_ARG_SIZE, -51)                          \
  X(INVALID_KERNEL_ARGS, -52)                       \
  X(INVALID_WORK_GROUP_SIZE, -54)                   \
  X(INVALID_BUFFER_SIZE, -61)                       \
  X(PLATFORM_NOT_FOUND_KHR, -1001)

/// X(name without the prefix CL_, value)
#define VMA_CL_CONSTANTS(X)                     \
  X(DEVICE_TYPE_CPU, 1 << 1)                    \
  X(DEVICE_TYPE_GPU, 1 << 2)                    \
  X(MEM_READ_WRITE, 1 << 0)                     \
  X(MEM_USE_HOST_PTR, 1 << 3)                   \
  X(MEM_ALLOC_HOST_PTR, 1 << 4)                 \
  X(MAP_READ, 1 << 0)                           \
  X(MAP_WRITE, 1 << 1)                          \
  X(QUEUE_PROFILING_ENABLE, 1 << 1)             \
  X(PLATFORM_NAME, 0x0902)                      \
  X(DEVICE_TYPE, 0x1000)                        \
  X(DEVICE_MAX_COMPUTE_UNITS, 0x1002)           \
  X(DEVICE_MAX_WORK_GROUP_SIZE, 0x1004)         \
  X(DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010)          \
  X(DEVICE_MAX_PARAMETER_SIZE, 0x1017)          \
  X(DEVICE_GLOBAL_MEM_SIZE, 0x101F)             \
  X(DEVICE_LOCAL_MEM_SIZE, 0x1023)              \
  X(DEVICE_ENDIAN_LITTLE, 0x1026)               \
  X(DEVICE_AVAILABLE, 0x1027)                   \
  X(DEVICE_COMPILER_AVAILABLE, 0x1028)          \
  X(DEVICE_NAME, 0x102B)                        \
  X(DEVICE_VENDOR, 0x102C)                      \
  X(DRIVER_VERSION, 0x102D)                     \
  X(DEVICE_EXTENSIONS, 0x1030)                  \
  X(DEVICE_HOST_UNIFIED_MEMORY, 0x1035)         \
  X(DEVICE_OPENCL_C_VERSION, 0x103D)            \
  X(DEVICE_UUID_KHR, 0x106A)                    \
  X(CONTEXT_PLATFORM, 0x1084)                   \
  X(PROGRAM_BINARY_SIZES, 0x1165)               \
  X(PROGRAM_BINARIES, 0x1166)                   \
  X(PROGRAM_KERNEL_NAMES, 0x1168)               \
  X(PROGRAM_BUILD_LOG, 0x1183)                  \
  X(KERNEL_WORK_GROUP_SIZE, 0x11B0)             \
  X(KERNEL_LOCAL_MEM_SIZE, 0x11B2)              \
  X(PROFILING_COMMAND_QUEUED, 0x1280)           \
  X(PROFILING_COMMAND_START, 0x1282)            \
  X(PROFILING_COMMAND_END, 0x1283)              \
  X(DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, 0x4000) \
  X(DEVICE_COMPUTE_CAPABILITY_MINOR_NV, 0x4001) \
  X(DEVICE_GLOBAL_FREE_MEMORY_AMD, 0x4039)      \
  X(DEVICE_PCI_BUS_INFO_KHR, 0x410F)

/// X(name without the prefix cl, result, parameters...)
#define VMA_CL_FUNCTIONS(X)                                                                        \
  X(GetPlatformIDs, Int, Uint, PlatformId*, Uint*)                                                 \
  X(GetPlatformInfo, Int, PlatformId, Uint, Size, void*, Size*)                                    \
  X(GetExtensionFunctionAddressForPlatform, void*, PlatformId, const char*)                        \
  X(GetDeviceIDs, Int, PlatformId, Flags, Uint, DeviceId*, Uint*)                                  \
  X(GetDeviceInfo, Int, DeviceId, Uint, Size, void*, Size*)                                        \
  X(CreateContext, ContextId, const std::intptr_t*, Uint, const DeviceId*,                         \
    void (*)(const char*, const void*, Size, void*), void*, Int*)                                  \
  X(ReleaseContext, Int, ContextId)                                                                \
  X(CreateCommandQueue, QueueId, ContextId, DeviceId, Flags, Int*)                                 \
  X(ReleaseCommandQueue, Int, QueueId)                                                             \
  X(CreateBuffer, MemId, ContextId, Flags, Size, void*, Int*)                                      \
  X(ReleaseMemObject, Int, MemId)                                                                  \
  X(CreateProgramWithSource, ProgramId, ContextId, Uint, const char**, const Size*, Int*)          \
  X(BuildProgram, Int, ProgramId, Uint, const DeviceId*, const char*, void (*)(ProgramId, void*),  \
    void*)                                                                                         \
  X(GetProgramBuildInfo, Int, ProgramId, DeviceId, Uint, Size, void*, Size*)                       \
  X(GetProgramInfo, Int, ProgramId, Uint, Size, void*, Size*)                                      \
  X(ReleaseProgram, Int, ProgramId)                                                                \
  X(CreateKernel, KernelId, ProgramId, const char*, Int*)                                          \
  X(SetKernelArg, Int, KernelId, Uint, Size, const void*)                                          \
  X(GetKernelWorkGroupInfo, Int, KernelId, DeviceId, Uint, Size, void*, Size*)                     \
  X(ReleaseKernel, Int, KernelId)                                                                  \
  X(WaitForEvents, Int, Uint, const EventId*)                                                      \
  X(GetEventProfilingInfo, Int, EventId, Uint, Size, void*, Size*)                                 \
  X(ReleaseEvent, Int, EventId)                                                                    \
  X(Flush, Int, QueueId)                                                                           \
  X(Finish, Int, QueueId)                                                                          \
  X(EnqueueReadBuffer, Int, QueueId, MemId, Uint, Size, Size, void*, Uint, const EventId*,         \
    EventId*)                                                                                      \
  X(EnqueueWriteBuffer, Int, QueueId, MemId, Uint, Size, Size, const void*, Uint, const EventId*,  \
    EventId*)                                                                                      \
  X(EnqueueReadBufferRect, Int, QueueId, MemId, Uint, const Size*, const Size*, const Size*, Size, \
    Size, Size, Size, void*, Uint, const EventId*, EventId*)                                       \
  X(EnqueueWriteBufferRect, Int, QueueId, MemId, Uint, const Size*, const Size*, const Size*,      \
    Size, Size, Size, Size, const void*, Uint, const EventId*, EventId*)                           \
  X(EnqueueCopyBuffer, Int, QueueId, MemId, MemId, Size, Size, Size, Uint, const EventId*,         \
    EventId*)                                                                                      \
  X(EnqueueMapBuffer, void*, QueueId, MemId, Uint, Flags, Size, Size, Uint, const EventId*,        \
    EventId*, Int*)                                                                                \
  X(EnqueueUnmapMemObject, Int, QueueId, MemId, void*, Uint, const EventId*, EventId*)             \
  X(EnqueueNDRangeKernel, Int, QueueId, KernelId, Uint, const Size*, const Size*, const Size*,     \
    Uint, const EventId*, EventId*)

// clang-format on

#define VMA_CL_DEFINE(name, value) constexpr Int name = (value);
VMA_CL_STATUSES(VMA_CL_DEFINE)
VMA_CL_CONSTANTS(VMA_CL_DEFINE)
#undef VMA_CL_DEFINE

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are declarators.
#define VMA_CL_DECLARE(name, result, ...) result (*name)(__VA_ARGS__) = nullptr;
  VMA_CL_FUNCTIONS(VMA_CL_DECLARE)
#undef VMA_CL_DECLARE
};

}  // namespace vma::cl

// Holds our own OpenCL declarations against the Khronos headers. It only has to compile.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <type_traits>

#include "device/opencl/declarations.h"

namespace vma::cl {

#define VMA_CHECK_VALUE(name, value) static_assert((name) == (CL_##name), #name);
VMA_CL_STATUSES(VMA_CHECK_VALUE)
VMA_CL_CONSTANTS(VMA_CHECK_VALUE)

#define VMA_CHECK_FUNCTION(name, ...) \
  static_assert(std::is_same_v<decltype(Api::name), decltype(&::cl##name)>, #name);
VMA_CL_FUNCTIONS(VMA_CHECK_FUNCTION)

}  // namespace vma::cl

#include "base/error.h"

#include <new>

namespace vma {

Error Error::from(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {Code::OutOfMemory, "The host is out of memory"};
  } catch (const std::exception& error) {
    return {Code::Device, error.what()};
  } catch (...) {
    return {Code::Device, "The driver threw an unknown exception"};
  }
}

const char* Error::codeName() const {
  switch (code_) {
    case Code::InvalidArgument:
      return "ERR_VMA_INVALID_ARG";
    case Code::OutOfRange:
      return "ERR_VMA_OUT_OF_RANGE";
    case Code::Closed:
      return "ERR_VMA_CLOSED";
    case Code::Busy:
      return "ERR_VMA_BUSY";
    case Code::OutOfMemory:
      return "ERR_VMA_OUT_OF_MEMORY";
    case Code::KernelBuild:
      return "ERR_VMA_KERNEL_BUILD";
    case Code::Unsupported:
      return "ERR_VMA_UNSUPPORTED";
    case Code::Device:
      break;
  }
  return "ERR_VMA_DEVICE";
}

}  // namespace vma

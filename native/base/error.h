#pragma once

#include <exception>
#include <stdexcept>
#include <string>

namespace vma {

/// One for each `ErrorCode` of the public API that native code can raise.
enum class Code {
  InvalidArgument,
  OutOfRange,
  Closed,
  Busy,
  OutOfMemory,
  Device,
  KernelBuild,
  Unsupported,
};

class Error : public std::runtime_error {
 public:
  Error(Code code, const std::string& message) : std::runtime_error(message), code_(code) {}

  /// Gives any exception a code.
  static Error from(const std::exception_ptr& exception);

  Code code() const { return code_; }
  /// The code as JavaScript sees it, such as "ERR_VMA_DEVICE".
  const char* codeName() const;

 private:
  Code code_;
};

/// Guards memory safety against a caller's mistake. Users' arguments get better messages earlier.
inline void require(bool condition, const char* expectation) {
  if (!condition) throw Error(Code::InvalidArgument, std::string("Expected ") + expectation);
}

}  // namespace vma

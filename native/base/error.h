#pragma once

#include <exception>
#include <memory>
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

/// Copies go to other threads. It is no std::runtime_error, whose count of copies TSan can't see.
class Error : public std::exception {
 public:
  Error(Code code, const std::string& message)
      : code_(code), message_(std::make_shared<const std::string>(message)) {}

  /// Gives any exception a code.
  static Error from(const std::exception_ptr& exception);

  const char* what() const noexcept override { return message_->c_str(); }
  Code code() const { return code_; }
  /// The code as JavaScript sees it, such as "ERR_VMA_DEVICE".
  const char* codeName() const;

 private:
  Code code_;
  std::shared_ptr<const std::string> message_;
};

/// Guards memory safety against a caller's mistake. Users' arguments get better messages earlier.
inline void require(bool condition, const char* expectation) {
  if (!condition) throw Error(Code::InvalidArgument, std::string("Expected ") + expectation);
}

}  // namespace vma

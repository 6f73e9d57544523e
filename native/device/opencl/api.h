// OpenCL, loaded at run time, with checked statuses and owning handles.
#pragma once

#include <memory>
#include <string>

#include "device/opencl/declarations.h"

namespace vma::cl {

/// Throws where the system has no OpenCL library.
const Api& api();

/// Makes all later calls of `api()`'s functions run one at a time, for a driver that is not
/// thread-safe. It must come before any other thread uses OpenCL.
void serializeCalls();

/// Throws a coded error that names the call and the status, unless the status is SUCCESS.
void check(Int status, const char* call);

/// For clean-up code, which has nobody to throw to: a failure is printed, once per process.
void checkInCleanup(Int status, const char* call) noexcept;

struct Release {
  void operator()(ContextId context) const;
  void operator()(QueueId queue) const;
  void operator()(MemId memory) const;
  void operator()(ProgramId program) const;
  void operator()(KernelId kernel) const;
  void operator()(EventId event) const;
};

template <typename Id>
using Handle = std::unique_ptr<std::remove_pointer_t<Id>, Release>;

/// Calls a clCreate… function, whose last parameter receives the status.
template <typename Function, typename... Arguments>
auto create(const char* call, Function function, Arguments... arguments) {
  Int status = SUCCESS;
  auto id = function(arguments..., &status);
  check(status, call);
  return Handle<decltype(id)>(id);
}

/// Calls a clGet…Info function for a value of a fixed size.
template <typename T, typename Function, typename... Arguments>
T query(const char* call, Function function, Arguments... arguments) {
  T value{};
  check(function(arguments..., sizeof value, &value, nullptr), call);
  return value;
}

/// Calls a clGet…Info function for a text, and trims its end.
template <typename Function, typename... Arguments>
std::string queryText(const char* call, Function function, Arguments... arguments) {
  Size size = 0;
  check(function(arguments..., 0, nullptr, &size), call);
  std::string text(size, '\0');
  if (size > 0) check(function(arguments..., size, text.data(), nullptr), call);
  while (!text.empty() && static_cast<unsigned char>(text.back()) <= ' ') {
    text.pop_back();
  }
  return text;
}

}  // namespace vma::cl

#pragma once

#include <mutex>
#include <string>

#include "device/opencl/api.h"
#include "device/trace.h"

namespace vma::cl {

/// A built program. A recording shares it, so that it can be inspected after the cache dropped it.
class OpenClCode final : public trace::CompiledCode {
 public:
  /// Throws Code::KernelBuild with the compiler's log as its message.
  OpenClCode(ContextId context, DeviceId device, std::string source, std::string options);

  ProgramId id() const { return program_.get(); }
  trace::CodeReport report() const override;

 private:
  std::string log() const;
  std::string binary() const;
  std::string nvidiaResources() const;

  ContextId context_;
  DeviceId device_;
  std::string source_;
  std::string options_;
  Handle<ProgramId> program_;
  mutable std::mutex resourcesMutex_;
  mutable std::string resources_;
};

}  // namespace vma::cl

#pragma once

#include <cstdio>
#include <memory>
#include <string>

#include "base/types.h"

namespace vma::platform {

/// A private file that the system removes when it is closed, also if the process dies. Its methods
/// throw Code::OutOfMemory, since it stands in for memory.
class TemporaryFile : Immovable {
 public:
  /// `path` is UTF-8, and nothing has it yet.
  explicit TemporaryFile(std::string path);

  /// Returns where in the file the bytes are.
  Range append(ConstBytes bytes);
  void read(u64 offset, Bytes target);

 private:
  struct Close {
    void operator()(std::FILE* file) const;
  };

  void check(bool succeeded) const;

  const std::string path_;
  const std::unique_ptr<std::FILE, Close> file_;
  u64 size_ = 0;
};

}  // namespace vma::platform

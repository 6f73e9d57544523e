#pragma once

#include <string>

namespace vma::cl {

/// NVIDIA's compiler ignores `#line` in its messages, and says "<kernel>:100:5". This gives such
/// places the file and line that the source's `#line 1 "file"` directives give them.
std::string withOwnLineNumbers(const std::string& log, const std::string& source);

}  // namespace vma::cl

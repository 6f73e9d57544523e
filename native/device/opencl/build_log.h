#pragma once

#include <string>

namespace vma::cl {

/// Some compilers ignore `#line` in their messages, and say "<kernel>:100:5". This gives such
/// places the file and line that the source's `#line 1 "file"` directives give them.
std::string withOwnLineNumbers(std::string log, const std::string& source);

}  // namespace vma::cl

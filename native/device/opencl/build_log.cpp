#include "device/opencl/build_log.h"

#include <array>
#include <charconv>
#include <sstream>
#include <string_view>

#include "base/types.h"

namespace vma::cl {
namespace {

/// What NVIDIA's compiler and Oclgrind's call the whole source.
constexpr std::array<std::string_view, 2> kWholeSource{"<kernel>:", "input.cl:"};
constexpr std::string_view kDirective = "#line 1 \"";

/// "file:line" for a line of the whole source.
std::string placeOf(u64 wanted, const std::string& source, std::string file) {
  u64 linesBefore = 0;
  std::istringstream lines(source);
  std::string line;
  for (u64 number = 1; number < wanted && std::getline(lines, line); ++number) {
    if (!line.starts_with(kDirective)) continue;
    const u64 end = line.find('"', kDirective.size());
    file = line.substr(kDirective.size(), end - kDirective.size()) + ":";
    linesBefore = number;
  }
  return file + std::to_string(wanted - linesBefore);
}

std::string replacePlaces(const std::string& log, const std::string& source,
                          std::string_view name) {
  std::string result;
  u64 done = 0;
  for (u64 at = log.find(name); at != std::string::npos; at = log.find(name, at + 1)) {
    u64 line = 0;
    const char* digits = log.data() + at + name.size();
    const auto [end, error] = std::from_chars(digits, log.data() + log.size(), line);
    if (error != std::errc()) continue;
    result += log.substr(done, at - done) + placeOf(line, source, std::string(name));
    done = end - log.data();
  }
  return result + log.substr(done);
}

}  // namespace

std::string withOwnLineNumbers(std::string log, const std::string& source) {
  for (const std::string_view name : kWholeSource) {
    log = replacePlaces(log, source, name);
  }
  return log;
}

}  // namespace vma::cl

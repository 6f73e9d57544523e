// vma-ceiling: the rates that raw OpenCL reaches on one device, as JSON. `vma bench` puts the
// library's figures beside them, so this program shares no code with the library.
#include <algorithm>
#include <charconv>
#include <exception>
#include <iostream>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "batches.h"
#include "measure.h"
#include "opencl.h"

namespace {

constexpr size_t kMiB = size_t{1} << 20;

constexpr const char* kUsage = R"(Usage: vma-ceiling --device NAME [options]
  --bytes N       one bulk transfer, in whole MiB (default 256 MiB)
  --page-bytes N  a page size whose blocking read is timed; may be repeated
  --step-bytes N  one step of read-then-write (default 64 MiB)
  --copy-bytes N  one copy inside the device (default 1 GiB)
  --rows N        times gathers and scatters of N rows instead of all that; may be repeated
  --table-bytes N the table that the rows are in, at least 1 MiB (default 1 GiB))";

struct Options {
  std::string device;
  size_t bytes = 256 * kMiB;
  size_t step_bytes = 64 * kMiB;
  size_t copy_bytes = 1024 * kMiB;
  std::vector<size_t> page_bytes;
  std::vector<size_t> rows;
  size_t table_bytes = 1024 * kMiB;
};

size_t ParseSize(const std::string& text) {
  size_t value = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (error != std::errc{} || end != last || value == 0) {
    throw std::runtime_error("Expected a positive number, received " + text);
  }
  return value;
}

Options ParseOptions(std::span<char*> args) {
  if (args.size() % 2 != 0) throw std::runtime_error(kUsage);
  Options options;
  for (size_t at = 0; at < args.size(); at += 2) {
    const std::string name = args[at];
    const std::string value = args[at + 1];
    if (name == "--device") {
      options.device = value;
    } else if (name == "--bytes") {
      options.bytes = ParseSize(value);
    } else if (name == "--page-bytes") {
      options.page_bytes.push_back(ParseSize(value));
    } else if (name == "--step-bytes") {
      options.step_bytes = ParseSize(value);
    } else if (name == "--copy-bytes") {
      options.copy_bytes = ParseSize(value);
    } else if (name == "--rows") {
      options.rows.push_back(ParseSize(value));
    } else if (name == "--table-bytes") {
      options.table_bytes = std::max(ParseSize(value), kMiB);
    } else {
      throw std::runtime_error(kUsage);
    }
  }
  if (options.device.empty() || options.bytes % kMiB != 0) throw std::runtime_error(kUsage);
  if (std::ranges::any_of(options.page_bytes, [&](size_t page) { return page > options.bytes; })) {
    throw std::runtime_error("A page must not be larger than --bytes");
  }
  options.step_bytes = std::min(options.step_bytes, options.bytes);
  return options;
}

std::string Member(const std::string& name, double value) {
  return '"' + name + "\": " + std::to_string(value);
}

// Rates are in bytes a second. `pageReadMicros` is keyed by the page's size in bytes.
std::string MeasureAsJson(const Options& options) {
  const ceiling::Device device(options.device);
  ceiling::Link link(device, options.bytes);

  const ceiling::Rates pinned = link.Pinned();
  const ceiling::Rates pageable = link.Pageable();
  std::string json = "{\n";
  for (const std::string& member : {
           Member("pinnedRead", pinned.read),
           Member("pinnedWrite", pinned.write),
           Member("pinnedBothWays", link.BothWays()),
           Member("pageableRead", pageable.read),
           Member("pageableWrite", pageable.write),
           Member("readThenWrite", link.ReadThenWrite(options.step_bytes)),
           Member("deviceCopy", link.DeviceCopy(options.copy_bytes)),
       }) {
    json += "  " + member + ",\n";
  }

  std::string pages;
  for (const size_t bytes : options.page_bytes) {
    if (!pages.empty()) pages += ", ";
    pages += Member(std::to_string(bytes), link.PageReadSeconds(bytes) * 1e6);
  }
  return json + "  \"pageReadMicros\": {" + pages + "}\n}\n";
}

// Microseconds, keyed by the number of rows.
std::string MeasureBatchesAsJson(const Options& options) {
  const ceiling::Device device(options.device);
  ceiling::Batches batches(device, options.table_bytes, std::ranges::max(options.rows));
  std::string members;
  for (const size_t rows : options.rows) {
    const auto [gather, scatter] = batches.Measure(rows);
    members += members.empty() ? "\n  \"" : ",\n  \"";
    members += std::to_string(rows) + "\": {" + Member("gather", gather * 1e6) + ", " +
               Member("scatter", scatter * 1e6) + "}";
  }
  return "{" + members + "\n}\n";
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const Options options = ParseOptions(std::span(argv, argc).subspan(1));
    std::cout << (options.rows.empty() ? MeasureAsJson(options) : MeasureBatchesAsJson(options));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

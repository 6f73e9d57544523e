// The built-in kernels. Their text lives in lib/compute/kernels, and is handed over once.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "compute/field.h"
#include "compute/slice.h"

namespace vma::compute {

/// From this many elements up, a job is worth a program that is built for its types alone.
constexpr u64 kLongJob = u64{1} << 22;

/// Build options. PoCL prints a count of its warnings on the process's stderr.
constexpr const char* kQuiet = "-w";

/// Takes each kernel file's text by its name. Calls after the first change nothing.
void setKernelFiles(std::map<std::string, std::string> files);

/// OpenCL C, put together from definitions and kernel files.
class Source {
 public:
  Source& define(const std::string& name, const std::string& text);
  Source& define(const std::string& name, u64 value) { return define(name, std::to_string(value)); }
  /// Adds field.cl and then `files`, and builds it or finds it built.
  std::shared_ptr<Program> build(Card& card, std::initializer_list<const char*> files) const;

 private:
  std::string definitions_;
};

/// The OpenCL C for an unsigned type, and for a field's initializer.
std::string unsignedType(u64 bytes);
std::string initializerOf(const Field& field);

/// Whether kernels can add up this field there. Floats need doubles, which some cards lack.
bool canAddOn(const Card& card, const Field& field);

/// The kernels of elements.cl, and their view of a piece.
std::shared_ptr<Program> elementKernels(Card& card);
struct PieceArgument {
  u32 begin;
  u32 count;
  u32 before;
  u32 elementBytes;
};
inline PieceArgument argumentOf(const Part& part, const Piece& piece) {
  return {piece.begin, piece.count, static_cast<u32>(piece.before),
          static_cast<u32>(part.elementBytes())};
}

}  // namespace vma::compute

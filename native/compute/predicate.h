// A `where` condition as data, which one kernel and one loop can evaluate for every type.
#pragma once

#include <optional>
#include <vector>

#include "compute/field.h"

namespace vma::compute {

/// Mirrors kernels/sweep.cl.
struct Test {
  enum class Mode : u32 { KeyInRange, KeyInList, BytesEqual };

  /// For `BytesEqual`, only its offset and size count.
  Field field;
  u64 low = 0;
  u64 high = 0;
  Mode mode = Mode::KeyInRange;
  /// The number of an earlier test, or a verdict.
  u32 ifTrue = 0;
  u32 ifFalse = 0;
  /// The ascending keys or the bytes to compare with, counted from the first test.
  u32 operandOffset = 0;
  u64 operandBytes = 0;
};

/// A list of tests, each of which names the test to make next, or the verdict.
class Predicate {
 public:
  static constexpr u32 kReject = 0xFFFFFFFE;
  static constexpr u32 kAccept = 0xFFFFFFFF;

  struct Step {
    Test test;
    std::vector<std::byte> operand;
  };

  /// Matches every element.
  Predicate() = default;
  /// Copies the operands. Throws unless every path from `first` ends at a verdict.
  Predicate(std::span<const Step> steps, u32 first);

  bool matches(const std::byte* element) const;

  u32 first() const { return first_; }
  /// The test, if one range of keys decides.
  std::optional<Test> soleRange() const;
  /// The tests and then their operands, as kernels read them.
  ConstBytes image() const { return std::as_bytes(std::span(image_)); }

 private:
  bool passes(const Test& test, const std::byte* element) const;

  std::vector<Test> tests_;
  std::vector<u64> image_;
  u32 first_ = kAccept;
};

}  // namespace vma::compute

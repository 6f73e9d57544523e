#include "compute/predicate.h"

#include <algorithm>

#include "base/error.h"

namespace vma::compute {
namespace {

constexpr u64 kWord = sizeof(u64);
constexpr u64 kLargestImage = kGiB;

bool isVerdict(u32 next) {
  return next >= Predicate::kReject;
}

bool suitsMode(const Test& test) {
  switch (test.mode) {
    case Test::Mode::KeyInRange:
      return test.low <= test.high && test.high <= test.field.mask();
    case Test::Mode::KeyInList:
      return test.operandBytes > 0 && test.operandBytes % kWord == 0;
    case Test::Mode::BytesEqual:
      return test.operandBytes == test.field.bytes;
  }
  return false;
}

}  // namespace

Predicate::Predicate(std::span<const Step> steps, u32 first)
    : image_(steps.size() * sizeof(Test) / kWord), first_(first) {
  require(isVerdict(first) || first < steps.size(), "a first test");
  for (const auto& [given, operand] : steps) {
    Test test = given;
    const auto isEarlier = [&](u32 next) { return isVerdict(next) || next < tests_.size(); };
    require(isEarlier(test.ifTrue) && isEarlier(test.ifFalse), "tests that lead to earlier ones");
    require(image().size() + operand.size() <= kLargestImage, "a condition of at most 1 GiB");
    test.operandOffset = static_cast<u32>(image().size());
    test.operandBytes = operand.size();
    require(suitsMode(test), "an operand that suits its test");

    image_.resize(image_.size() + divideUp(operand.size(), kWord));
    const Bytes bytes = std::as_writable_bytes(std::span(image_));
    std::copy(operand.begin(), operand.end(), bytes.begin() + test.operandOffset);
    std::memcpy(&bytes[tests_.size() * sizeof test], &test, sizeof test);
    tests_.push_back(test);
  }
}

bool Predicate::matches(const std::byte* element) const {
  u32 next = first_;
  while (!isVerdict(next)) {
    const Test& test = tests_[next];
    next = passes(test, element) ? test.ifTrue : test.ifFalse;
  }
  return next == kAccept;
}

std::optional<Test> Predicate::soleRange() const {
  if (isVerdict(first_)) return std::nullopt;
  const Test& test = tests_[first_];
  const bool decides =
      isVerdict(test.ifTrue) && isVerdict(test.ifFalse) && test.ifTrue != test.ifFalse;
  if (test.mode != Test::Mode::KeyInRange || !decides) return std::nullopt;
  return test;
}

bool Predicate::passes(const Test& test, const std::byte* element) const {
  const u64* operand = image_.data() + test.operandOffset / kWord;
  if (test.mode == Test::Mode::BytesEqual) {
    return std::memcmp(element + test.field.offset, operand, test.operandBytes) == 0;
  }
  const u64 key = test.field.keyOf(test.field.load(element));
  if (test.mode == Test::Mode::KeyInRange) return test.low <= key && key <= test.high;
  return std::binary_search(operand, operand + test.operandBytes / kWord, key);
}

}  // namespace vma::compute

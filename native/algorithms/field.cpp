#include "algorithms/field.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"

namespace vma::algorithms {
namespace {

constexpr u64 kHalfSign = 0x8000;
constexpr u64 kHalfInfinity = 0x7C00;
constexpr u64 kHalfNan = 0x7E00;
/// Halfway between the largest half and the next step up: the tie goes to infinity.
constexpr double kHalfOverflow = 65520;

double fromHalf(u64 bits) {
  const int exponent = static_cast<int>((bits >> 10) & 0x1F);
  const auto fraction = static_cast<double>(bits & 0x3FF);
  double magnitude = std::ldexp(exponent == 0 ? 2 * fraction : fraction + 0x400, exponent - 25);
  if (exponent == 0x1F) {
    using Limits = std::numeric_limits<double>;
    magnitude = fraction == 0 ? Limits::infinity() : Limits::quiet_NaN();
  }
  return (bits & kHalfSign) != 0 ? -magnitude : magnitude;
}

u64 toHalf(double value) {
  if (std::isnan(value)) return kHalfNan;
  const u64 sign = std::signbit(value) ? kHalfSign : 0;
  const double magnitude = std::abs(value);
  if (magnitude >= kHalfOverflow) return sign | kHalfInfinity;
  const int exponent = std::ilogb(std::max(magnitude, 0x1p-14));
  // The steps include the leading one, and a carry out of them lands in the exponent.
  const auto steps = static_cast<u64>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
  return sign | ((static_cast<u64>(exponent + 14) << 10) + steps);
}

}  // namespace

Field Field::within(u64 elementBytes, u64 offset, u64 bytes, u64 kind) {
  require(std::has_single_bit(bytes) && bytes <= 8, "a scalar's size");
  require(offset <= elementBytes && bytes <= elementBytes - offset, "a field within the element");
  require(kind <= static_cast<u64>(Kind::Bool), "a kind of scalar");
  const bool isAligned = (offset | elementBytes) % bytes == 0;
  return {static_cast<u32>(offset), static_cast<u32>(bytes), static_cast<Kind>(kind), isAligned};
}

u64 Field::termOf(u64 bits) const {
  if (!isFloat()) return kind == Kind::Signed ? keyOf(bits) - sign() : keyOf(bits);
  if (bytes == 8) return bits;
  const double value = bytes == 2 ? fromHalf(bits) : std::bit_cast<float>(static_cast<u32>(bits));
  return std::bit_cast<u64>(value);
}

u64 Field::bitsOfSum(u64 sum) const {
  if (!isFloat() || bytes == 8) return sum;
  const auto value = std::bit_cast<double>(sum);
  return bytes == 2 ? toHalf(value) : std::bit_cast<u32>(static_cast<float>(value));
}

}  // namespace vma::algorithms

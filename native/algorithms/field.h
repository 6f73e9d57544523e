// Scalars in memory, and the unsigned keys that order them. lib/job/kernels/field.cl does the same.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/types.h"

namespace vma::algorithms {

static_assert(std::endian::native == std::endian::little, "Elements are little-endian");

/// `KINDS` in lib/job/fields.ts has the same order.
enum class Kind : u32 { Unsigned, Signed, Float, Bool };

/// One scalar of every element. Its bits travel in the low end of a u64.
struct Field {
  u32 offset = 0;
  u32 bytes = 1;
  Kind kind = Kind::Unsigned;
  /// In every element of the array.
  bool isAligned = true;

  /// Throws unless it is a scalar that lies within the element.
  static Field within(u64 elementBytes, u64 offset, u64 bytes, u64 kind);

  bool isFloat() const { return kind == Kind::Float; }
  bool isInteger() const { return kind == Kind::Unsigned || kind == Kind::Signed; }
  u64 sign() const { return u64{1} << (8 * bytes - 1); }
  u64 mask() const { return sign() | (sign() - 1); }

  u64 load(const std::byte* element) const {
    if (bytes == 4) return loadAs<u32>(element);
    if (bytes == 8) return loadAs<u64>(element);
    return bytes == 2 ? loadAs<std::uint16_t>(element) : loadAs<std::uint8_t>(element);
  }
  void store(std::byte* element, u64 bits) const { std::memcpy(element + offset, &bits, bytes); }

  /// Keys compare as their values do. Both zeros get one key, and NaNs lie beyond the infinities.
  u64 keyOf(u64 bits) const {
    if (kind == Kind::Unsigned) return bits;
    if (kind == Kind::Bool) return bits != 0 ? 1 : 0;
    const bool isNegativeFloat = isFloat() && (bits & sign()) != 0;
    return isNegativeFloat ? sign() - (bits ^ sign()) : bits ^ sign();
  }

  bool isNan(u64 bits) const {
    const u64 wide = bytes == 4 ? 0x7F800000 : 0x7FF0000000000000;
    return isFloat() && (bits & (sign() - 1)) > (bytes == 2 ? 0x7C00 : wide);
  }

  /// The term that a scalar adds to a sum: an integer in two's complement, or a double's bits.
  u64 termOf(u64 bits) const;
  u64 addTerms(u64 a, u64 b) const {
    if (!isFloat()) return a + b;
    return std::bit_cast<u64>(std::bit_cast<double>(a) + std::bit_cast<double>(b));
  }
  /// Integers wrap, and floats round to the nearest.
  u64 bitsOfSum(u64 sum) const;

 private:
  template <typename T>
  u64 loadAs(const std::byte* element) const {
    T bits = 0;
    std::memcpy(&bits, element + offset, sizeof bits);
    return bits;
  }
};

/// The order of a sort: each element has a rank, and the lowest comes first.
struct Ranking {
  Field field;
  bool descending = false;
  /// For an enum: each position's place among the texts. The last also serves all higher positions.
  std::span<const u32> textRanks{};

  /// NaN comes last in both directions.
  u64 rankOf(const std::byte* element) const {
    u64 bits = field.load(element);
    if (!textRanks.empty()) bits = textRanks[std::min<u64>(bits, textRanks.size() - 1)];
    if (field.isNan(bits)) return field.mask();
    return field.keyOf(bits) ^ (descending ? field.mask() : 0);
  }
};

}  // namespace vma::algorithms

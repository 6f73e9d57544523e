#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace vma {

using u32 = std::uint32_t;
using u64 = std::uint64_t;
using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

constexpr u64 kKiB = 1024;
constexpr u64 kMiB = 1024 * kKiB;
constexpr u64 kGiB = 1024 * kMiB;

/// A half-open run of elements, pages or bytes.
struct Range {
  u64 begin = 0;
  u64 end = 0;

  u64 size() const { return end - begin; }
  bool empty() const { return end == begin; }
  bool contains(u64 value) const { return begin <= value && value < end; }
  /// The part that lies in `other` too, which may be empty.
  Range within(Range other) const {
    const u64 first = std::max(begin, other.begin);
    return {first, std::max(first, std::min(end, other.end))};
  }
  Range times(u64 factor) const { return {begin * factor, end * factor}; }
};

constexpr u64 divideUp(u64 value, u64 divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr u64 roundUp(u64 value, u64 multiple) {
  return divideUp(value, multiple) * multiple;
}

/// The largest multiple of `unit` within `limit`, or `limit` itself where not even one unit fits.
constexpr u64 wholeUnitsWithin(u64 limit, u64 unit) {
  return unit <= limit ? limit - limit % unit : limit;
}

/// A base for objects whose address is their identity.
class Immovable {
 public:
  Immovable(const Immovable&) = delete;
  Immovable& operator=(const Immovable&) = delete;

 protected:
  Immovable() = default;
  ~Immovable() = default;
};

/// The process's one `T`. It is never destroyed, because drivers may be gone by the time that
/// static destructors run, and because engine threads live until the process ends.
template <typename T>
T& immortal() {
  static T* const instance = new T();
  return *instance;
}

}  // namespace vma

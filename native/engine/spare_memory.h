// RAM for the lists that live as long as one batch call.
//
// The allocator often gives such a list's megabytes back to the system when it is freed, and the
// next call then spends more time on page faults than on filling its own. So they are kept for a
// moment.
#pragma once

#include <memory>
#include <type_traits>

#include "base/types.h"

namespace vma {

/// At least `size` bytes, with any content, aligned for any number.
std::shared_ptr<std::byte[]> allocateListBytes(u64 size);

template <typename T>
requires std::is_trivial_v<T> std::shared_ptr<T[]> allocateList(u64 count) {
  const std::shared_ptr<std::byte[]> bytes = allocateListBytes(count * sizeof(T));
  return {bytes, reinterpret_cast<T*>(bytes.get())};
}

}  // namespace vma

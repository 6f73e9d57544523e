#include "algorithms/cell_offsets.h"

namespace vma::algorithms {

job::Command cellOffsetsOnHost(job::ArrayRange sorted, Field field, bool isNullable,
                               job::ArrayRange offsets, Bytes unsorted) {
  require(offsets.elementBytes() == sizeof(u32) && !unsorted.empty(), "u32 offsets and a flag");
  const u64 flagAt = u64{field.offset} + field.bytes;
  require(!isNullable || flagAt < sorted.elementBytes(), "a flag within the element");
  return [=](job::Context& context) {
    const u64 elementBytes = sorted.elementBytes();
    const u64 keyOfCellZero = field.keyOf(0);
    std::vector<u32> found;
    found.reserve(offsets.size());
    std::vector<std::byte> block;
    u64 previous = 0;
    u64 nulls = 0;
    for (const Range elements : job::cutInto(sorted.elements, job::blockLengthFor(elementBytes))) {
      context.stopIfFailed();
      block.resize(elements.size() * elementBytes);
      sorted.narrowedTo(elements).read(block);
      for (u64 n = 0; n < elements.size(); ++n) {
        const std::byte* element = &block[n * elementBytes];
        if (isNullable && element[flagAt] == std::byte{0}) {
          ++nulls;
          continue;
        }
        const u64 key = field.keyOf(field.load(element));
        if (key < previous || nulls > 0) {
          unsorted[0] = std::byte{1};
          return;
        }
        previous = key;
        while (found.size() < offsets.size() && keyOfCellZero + found.size() <= key) {
          found.push_back(static_cast<u32>(elements.begin + n));
        }
      }
    }
    found.resize(offsets.size(), static_cast<u32>(sorted.size() - nulls));
    offsets.write(std::as_bytes(std::span(found)));
  };
}

}  // namespace vma::algorithms

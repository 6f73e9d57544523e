#include "algorithms/cell_offsets.h"

namespace vma::algorithms {

job::Command cellOffsetsOnHost(job::ArrayRange sorted, Field field, job::ArrayRange offsets,
                               Bytes unsorted) {
  require(offsets.elementBytes() == sizeof(u32) && !unsorted.empty(), "u32 offsets and a flag");
  return [=](job::Context& context) {
    const u64 elementBytes = sorted.elementBytes();
    const u64 keyOfCellZero = field.keyOf(0);
    std::vector<u32> found;
    found.reserve(offsets.size());
    std::vector<std::byte> block;
    u64 previous = 0;
    for (const Range elements : job::cutInto(sorted.elements, job::blockLengthFor(elementBytes))) {
      context.stopIfFailed();
      block.resize(elements.size() * elementBytes);
      sorted.narrowedTo(elements).read(block);
      for (u64 n = 0; n < elements.size(); ++n) {
        const u64 key = field.keyOf(field.load(&block[n * elementBytes]));
        if (key < previous) {
          unsorted[0] = std::byte{1};
          return;
        }
        previous = key;
        while (found.size() < offsets.size() && keyOfCellZero + found.size() <= key) {
          found.push_back(static_cast<u32>(elements.begin + n));
        }
      }
    }
    found.resize(offsets.size(), static_cast<u32>(sorted.size()));
    offsets.write(std::as_bytes(std::span(found)));
  };
}

}  // namespace vma::algorithms

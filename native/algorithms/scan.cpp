#include "algorithms/scan.h"

namespace vma::algorithms {

job::Command scanOnHost(job::ArrayRange range, Field field, bool inclusive) {
  return [=](job::Context& context) {
    const u64 elementBytes = range.elementBytes();
    std::vector<std::byte> block;
    u64 sum = 0;
    for (const Range elements : job::cutInto(range.elements, job::blockLengthFor(elementBytes))) {
      context.stopIfFailed();
      block.resize(elements.size() * elementBytes);
      range.narrowedTo(elements).read(block);
      for (u64 at = 0; at < block.size(); at += elementBytes) {
        const u64 before = sum;
        sum = field.addTerms(sum, field.termOf(field.load(&block[at])));
        field.store(&block[at], field.bitsOfSum(inclusive ? sum : before));
      }
      range.narrowedTo(elements).write(block);
    }
  };
}

}  // namespace vma::algorithms

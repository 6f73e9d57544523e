#pragma once

#include "compute/field.h"
#include "compute/slice.h"

namespace vma::compute {

/// Sets each u32 of `offsets` to the number of elements whose field is below its index. Throws, and
/// changes nothing, if the elements are not in ascending order.
void cellOffsets(const Slice& sorted, const Field& field, const Slice& offsets);

}  // namespace vma::compute

#pragma once

#include "compute/field.h"
#include "compute/slice.h"

namespace vma::compute {

/// A prefix sum in place. It reads the slice twice and writes it once, with no scratch memory.
/// Floats add up as doubles, in an order that depends only on the placement.
void scan(const Slice& slice, const Field& field, bool inclusive);

}  // namespace vma::compute

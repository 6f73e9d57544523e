#pragma once

#include "compute/slice.h"

namespace vma::compute {

/// Copies between slices of one size, which may overlap. Slices that lie alongside each other never
/// leave their cards; an overlap then takes a little scratch memory.
void copy(const Slice& source, const Slice& target);

/// Issue the copies between a part and the start of a buffer on its card.
void copyOut(Stream& stream, const Part& source, Buffer& target);
void copyIn(Stream& stream, const Buffer& source, const Part& target);

}  // namespace vma::compute

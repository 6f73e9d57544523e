#pragma once

#include "algorithms/field.h"
#include "job/commands.h"

namespace vma::algorithms {

/// Sets each u32 of `offsets` to the number of elements whose field is below its index, by way of
/// host memory. If the elements are not in ascending order, it only sets the first byte of
/// `unsorted` to 1. A nullable's flag follows the field, and nulls come after all cells.
job::Command cellOffsetsOnHost(job::ArrayRange sorted, Field field, bool isNullable,
                               job::ArrayRange offsets, Bytes unsorted);

}  // namespace vma::algorithms

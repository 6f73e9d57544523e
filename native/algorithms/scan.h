#pragma once

#include "algorithms/field.h"
#include "job/commands.h"

namespace vma::algorithms {

/// A prefix sum in place, block by block through host memory. Floats add up as doubles.
job::Command scanOnHost(job::ArrayRange range, Field field, bool inclusive);

}  // namespace vma::algorithms

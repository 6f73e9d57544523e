#pragma once

#include "job/commands.h"

namespace vma::algorithms {

/// Sorts a job's output, whose records of `recordBytes` each begin with a rank and an index.
job::Command sortRanked(job::Output records, u64 recordBytes);

}  // namespace vma::algorithms

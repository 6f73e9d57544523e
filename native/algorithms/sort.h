// The parts of sorting that the host does.
#pragma once

#include "algorithms/field.h"
#include "job/commands.h"

namespace vma::algorithms {

/// A sorted copy of consecutive elements of one shard, in scratch memory on its card.
struct Run {
  job::ShardRange range;
  job::BufferName elements;
  /// For each element, where it stood in the range, as u32.
  job::BufferName origins;
};

/// Makes a run on the host card. `workspace` has 16 bytes for each element.
job::Command sortRunOnHost(Run run, Ranking ranking, job::BufferName workspace);

/// Writes the runs' elements over `target` in order, by way of host memory. It is stable.
job::Command mergeRuns(std::vector<Run> runs, Ranking ranking, job::ArrayRange target);

}  // namespace vma::algorithms

// Runs a user's kernel over a slice. lib/compute/transform-source.ts writes that kernel.
#pragma once

#include <string>
#include <vector>

#include "compute/slice.h"

namespace vma::compute {

/// Elements that the kernel reads at any index: a whole array, or a copy of some records.
struct Table {
  std::string name;
  Storage* storage = nullptr;
  std::vector<std::byte> records;
  u64 elementBytes = 1;

  u64 length() const {
    return storage != nullptr ? storage->geometry().length : records.size() / elementBytes;
  }
};

struct Transform {
  std::string source;
  Slice target;
  /// Each gives its elements at the target's indices. One may be the target itself.
  std::vector<Storage*> inputs;
  /// The kernel changes the target's elements where they lie, so an input can't be that memory.
  bool worksInPlace = false;
  /// In a long job, each work-item then takes several.
  bool hasSmallElements = false;
  std::vector<Table> tables;
  std::vector<std::vector<std::byte>> parameters;
  /// 0 leaves the choice to the library.
  u64 groupSize = 0;
};

/// It compiles for all cards and takes its scratch memory before it changes anything: a copy of
/// each table on each card that lacks it, and a block for each input that lies elsewhere.
void transform(const Transform& job);

}  // namespace vma::compute

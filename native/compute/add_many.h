#pragma once

#include <memory>

#include "compute/field.h"
#include "engine/operation.h"
#include "paging/index_batch.h"

namespace vma::compute {

/// What to add: one integer of the field's size for each index, or where those are missing,
/// `common`.
struct Deltas {
  u64 common = 0;
  ConstBytes each;
};

/// Makes an operation, yet to be submitted, that adds to a field of 4 or 8 bytes, wrapping.
/// The deltas are copied.
OperationPtr planAdd(Storage& storage, const std::shared_ptr<IndexBatch>& batch, const Field& field,
                     const Deltas& deltas);

}  // namespace vma::compute

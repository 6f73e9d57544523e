// Moves ranges between host memory and an array's VRAM, past the cache.
#pragma once

#include "engine/operation.h"
#include "paging/storage.h"

namespace vma {

/// Each makes an operation, yet to be submitted, with a task for every shard that it touches.
/// Pinned memory is reached by DMA; other memory goes through the lanes' staging.
OperationPtr planRead(Storage& storage, Range elements, Bytes target);
OperationPtr planWrite(Storage& storage, Range elements, ConstBytes source);
/// `element` is copied.
OperationPtr planFill(Storage& storage, Range elements, ConstBytes element);

/// For use inside a task: a shard's local bytes, to or from any host memory. They are done when
/// they return.
void readStaged(Workbench& bench, Shard& shard, Range bytes, std::byte* target);
void writeStaged(Workbench& bench, Shard& shard, Range bytes, const std::byte* source);

}  // namespace vma

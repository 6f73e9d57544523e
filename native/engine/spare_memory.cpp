#include "engine/spare_memory.h"

#include <bit>

#include "device/host/host_buffer.h"
#include "engine/spare_buffers.h"

namespace vma {
namespace {

/// The allocator reuses smaller blocks by itself, and larger ones are too much to hold on to.
constexpr Range kKeptSizes{128 * kKiB, 32 * kMiB + 1};
constexpr u64 kMostSpareBytes = 64 * kMiB;

struct SpareBlocks : SpareBuffers {
  SpareBlocks() : SpareBuffers(kMostSpareBytes) {}
};

void giveBack(Buffer* block) {
  immortal<SpareBlocks>().keep(std::unique_ptr<Buffer>(block));
}

}  // namespace

std::shared_ptr<std::byte[]> allocateListBytes(u64 size) {
  if (!kKeptSizes.contains(size)) return std::shared_ptr<std::byte[]>(new std::byte[size]);
  // Few sizes, so that batches of any length find a block. Pages that stay untouched take no RAM.
  const u64 rounded = std::bit_ceil(size);
  std::unique_ptr<Buffer> block = immortal<SpareBlocks>().take(rounded);
  if (!block) block = std::make_unique<HostBuffer>(rounded);
  std::byte* first = block->hostBytes().data();
  return {std::shared_ptr<Buffer>(block.release(), giveBack), first};
}

}  // namespace vma

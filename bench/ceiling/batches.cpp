#include "batches.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <random>
#include <stdexcept>

#include "sampling.h"

namespace ceiling {
namespace {

constexpr size_t kGroupSize = 256;
constexpr size_t kWordsInRow = Batches::kRowBytes / sizeof(cl_uint);
constexpr size_t kVectorsInRow = Batches::kRowBytes / sizeof(cl_uint4);
constexpr cl_uint kScramble = 0x9E3779B1;

// A work-item moves 16 bytes. The table's n-th word is n * kScramble.
constexpr const char* kKernels = R"(
  kernel void fill(global uint4* table) {
    const size_t id = get_global_id(0);
    table[id] = ((uint)id * 4 + (uint4)(0, 1, 2, 3)) * 0x9E3779B1U;
  }
  kernel void gather(global uint4* table, global const uint* indices, uint first, uint count,
                     global uint4* rows) {
    const uint id = get_global_id(0);
    if (id / 4 < count) rows[id] = table[(ulong)indices[first + id / 4] * 4 + id % 4];
  }
  kernel void scatter(global uint4* table, global const uint* indices, uint first, uint count,
                      global const uint4* rows) {
    const uint id = get_global_id(0);
    if (id / 4 < count) table[(ulong)indices[first + id / 4] * 4 + id % 4] = rows[id];
  })";

std::span<cl_uint> WordsOf(const PinnedMemory& memory) {
  const std::span<std::byte> bytes = memory.Bytes();
  return {reinterpret_cast<cl_uint*>(bytes.data()), bytes.size() / sizeof(cl_uint)};
}

template <typename... Arguments>
void SetArguments(const Kernel& kernel, const Arguments&... arguments) {
  cl_uint number = 0;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a cl_mem is passed as the pointer that it is.
  (Check(clSetKernelArg(kernel.get(), number++, sizeof arguments, &arguments), "clSetKernelArg"),
   ...);
}

}  // namespace

Batches::Batches(const Device& device, size_t table_bytes, size_t most_rows)
    : queue_(device.NewQueue()),
      table_rows_(std::bit_floor(std::min(table_bytes, device.MaxBufferBytes()) / kRowBytes)),
      index_count_(4 * most_rows),
      table_(device.NewBuffer(table_rows_ * kRowBytes)),
      indices_(device.NewBuffer(most_rows * sizeof(cl_uint))),
      rows_(device.NewBuffer(most_rows * kRowBytes)),
      fill_(device.NewKernel(kKernels, "fill")),
      gather_(device.NewKernel(kKernels, "gather")),
      scatter_(device.NewKernel(kKernels, "scatter")),
      pinned_{{device, index_count_ * sizeof(cl_uint)}, {device, most_rows * kRowBytes}, false} {
  std::mt19937_64 random(std::random_device{}());
  std::ranges::generate(WordsOf(pinned_.indices), [&] { return random() % table_rows_; });

  const size_t index_bytes = pinned_.indices.Bytes().size();
  const size_t row_bytes = pinned_.rows.Bytes().size();
  Buffer indices = device.NewHostBuffer(index_bytes);
  if (!indices) return;
  reachable_.reset(new Host{{device, std::move(indices), index_bytes},
                            {device, device.NewHostBuffer(row_bytes), row_bytes},
                            true});
  std::memcpy(reachable_->indices.Bytes().data(), pinned_.indices.Bytes().data(), index_bytes);
}

BatchSeconds Batches::Measure(size_t rows) {
  const BatchSeconds by_copies = Measure(pinned_, rows);
  if (!reachable_) return by_copies;
  const BatchSeconds in_place = Measure(*reachable_, rows);
  return {std::min(by_copies.gather, in_place.gather),
          std::min(by_copies.scatter, in_place.scatter)};
}

BatchSeconds Batches::Measure(const Host& host, size_t rows) {
  const size_t calls = std::clamp<size_t>(16384 / rows, 1, 64);
  const std::span<cl_uint> words = WordsOf(host.rows).first(rows * kWordsInRow);
  size_t first = 0;
  const auto time = [&](Direction direction) {
    const double seconds = MedianSeconds([&] {
      for (size_t call = 0; call < calls; ++call) {
        first = (first + rows) % (index_count_ - rows);
        Move(direction, host, first, rows);
      }
    });
    return seconds / static_cast<double>(calls);
  };
  const auto table_word = [&](size_t n) {
    const size_t row = WordsOf(host.indices)[first + n / kWordsInRow];
    return static_cast<cl_uint>((row * kWordsInRow + n % kWordsInRow) * kScramble);
  };
  const auto expect_words = [&](cl_uint flipped_bits) {
    for (size_t n = 0; n < words.size(); ++n) {
      if (words[n] == (table_word(n) ^ flipped_bits)) continue;
      throw std::runtime_error("The device returned wrong bytes");
    }
  };

  FillTable();
  const double gather = time(Direction::Gather);
  expect_words(0);
  const double scatter = time(Direction::Scatter);

  // Equal indices get equal rows here, so it doesn't matter which of them wins.
  for (size_t n = 0; n < words.size(); ++n) {
    words[n] = ~table_word(n);
  }
  Move(Direction::Scatter, host, first, rows);
  std::ranges::fill(words, 0);
  Move(Direction::Gather, host, first, rows);
  expect_words(~cl_uint{0});
  return {gather, scatter};
}

void Batches::Move(Direction direction, const Host& host, size_t first, size_t rows) {
  const bool gathers = direction == Direction::Gather;
  const Kernel& kernel = gathers ? gather_ : scatter_;
  const auto count = static_cast<cl_uint>(rows);
  if (host.kernels_reach_it) {
    SetArguments(kernel, table_.get(), host.indices.Memory(), static_cast<cl_uint>(first), count,
                 host.rows.Memory());
    Launch(kernel, rows * kVectorsInRow);
  } else {
    const std::span<std::byte> bytes = host.rows.Bytes().first(rows * kRowBytes);
    Write(queue_, indices_, 0, std::as_bytes(WordsOf(host.indices).subspan(first, rows)), CL_FALSE);
    if (!gathers) Write(queue_, rows_, 0, bytes, CL_FALSE);
    SetArguments(kernel, table_.get(), indices_.get(), cl_uint{0}, count, rows_.get());
    Launch(kernel, rows * kVectorsInRow);
    if (gathers) Read(queue_, rows_, 0, bytes, CL_FALSE);
  }
  Finish(queue_);
}

void Batches::Launch(const Kernel& kernel, size_t items) {
  const size_t all = (items + kGroupSize - 1) / kGroupSize * kGroupSize;
  Check(clEnqueueNDRangeKernel(queue_.get(), kernel.get(), 1, nullptr, &all, &kGroupSize, 0,
                               nullptr, nullptr),
        "clEnqueueNDRangeKernel");
}

void Batches::FillTable() {
  SetArguments(fill_, table_.get());
  Launch(fill_, table_rows_ * kVectorsInRow);
  Finish(queue_);
}

}  // namespace ceiling

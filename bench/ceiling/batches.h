// Random rows of 64 bytes, out of a table on the device and into it.
#pragma once

#include <cstddef>
#include <memory>

#include "opencl.h"

namespace ceiling {

struct BatchSeconds {
  double gather;
  double scatter;
};

class Batches {
 public:
  static constexpr size_t kRowBytes = 64;

  // The table has at most `table_bytes`, and a batch at most `most_rows`.
  Batches(const Device& device, size_t table_bytes, size_t most_rows);

  // The faster of two ways: copies around a kernel, and a kernel that uses host memory.
  BatchSeconds Measure(size_t rows);

 private:
  enum class Direction { Gather, Scatter };

  // Indices and rows in host memory.
  struct Host {
    PinnedMemory indices;
    PinnedMemory rows;
    bool kernels_reach_it;
  };

  BatchSeconds Measure(const Host& host, size_t rows);
  void Move(Direction direction, const Host& host, size_t first, size_t rows);
  void Launch(const Kernel& kernel, size_t items);
  void FillTable();

  Queue queue_;
  size_t table_rows_;
  size_t index_count_;
  Buffer table_;
  Buffer indices_;
  Buffer rows_;
  Kernel fill_;
  Kernel gather_;
  Kernel scatter_;
  Host pinned_;
  std::unique_ptr<Host> reachable_;
};

}  // namespace ceiling

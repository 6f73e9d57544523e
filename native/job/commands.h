// The commands that jobs are made of. The host memory that one is given must stay valid, and be
// left alone by others, until the job has ended.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "job/array_range.h"
#include "job/job.h"

namespace vma::job {

/// A null buffer, a buffer, or the bytes of a value.
using Argument = std::variant<std::monostate, BufferName, ConstBytes>;

struct Launch {
  std::shared_ptr<Program> program;
  std::string kernel;
  std::vector<Argument> arguments;
  Grid grid;
  /// While the card also serves lookups, so many groups are launched at a time. 0 stands for all.
  u64 groupsInSlice = 0;

  std::vector<KernelArgument> resolveArguments(const Context& context) const;
};

/// A number that a kernel has found out: the u64 that an earlier download left in `memory`.
struct Counter {
  ConstBytes memory;

  u64 read() const;
};

/// A size that depends on data: `unitBytes` for each of the things counted, up to `most` of them.
struct CountedSize {
  Counter count;
  u64 most = 0;
  u64 unitBytes = 0;

  u64 bytes() const { return std::min(count.read(), most) * unitBytes; }
};

/// Host memory whose size is known only when the job runs.
using Output = std::shared_ptr<std::vector<std::byte>>;

Command launch(Launch launch);
Command upload(ConstBytes source, BufferName target, u64 offset);
/// It waits for the commands before it.
Command download(BufferName source, u64 offset, Bytes target);
/// Within one card. The two ranges must not overlap.
Command copy(BufferName source, Range bytes, BufferName target, u64 offset);
/// `size` is a multiple of 16.
Command zero(BufferName target, u64 size);

/// Comes before kernels that only write this scratch buffer, for the list's next download. Where
/// the card can, host memory then stands in for the buffer until that download, which needs no
/// copy.
Command beginReport(u64 scratchNumber, u64 size);

/// Has the system map fresh host memory while the card works, so that a later download finds it
/// ready. It spoils the content.
Command touch(Bytes target);
/// Waits for the commands before it. A cancelled job can stop only at a command not yet issued.
Command wait();
/// Skips the rest of the list unless the counter lies within `values`.
Command continueIf(Counter counter, Range values);
/// Takes a scratch buffer that was planned without a size.
Command allocate(u64 scratchNumber, CountedSize size);
Command downloadCounted(BufferName source, CountedSize size, Output target);

/// Copy elements in index order, on whichever cards they lie.
Command readElements(ArrayRange source, Bytes target);
Command writeElements(ConstBytes source, ArrayRange target);

/// For use inside a task on the buffer's card. It is done when it returns.
void readBuffer(Workbench& bench, const Buffer& source, u64 offset, Bytes target);

}  // namespace vma::job

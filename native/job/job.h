// A job is work on the cards as plain data: the arrays that it uses, the scratch memory that it
// needs, and lists of commands. TypeScript plans it (see lib/job/job.ts), and it then runs to its
// end without JavaScript.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "job/scratch.h"
#include "paging/paged_array.h"

namespace vma::job {

/// Names a buffer. It is looked up only when a command runs, under the job's claims.
struct BufferName {
  /// The shard that has slab `number`, or null for the job's scratch buffer `number`.
  Shard* shard = nullptr;
  u64 number = 0;
};

/// What the commands of one list work with.
struct Context {
  Card& card;
  Workbench& bench;
  Scratch& scratch;
  const Operation& operation;
  /// A command sets this to skip the rest of its list.
  bool isDone = false;
  bool hasLaunched = false;
  /// Host memory that stands in for a scratch buffer: see `beginReport`.
  struct {
    u64 scratchNumber = 0;
    Buffer* memory = nullptr;
  } report{};

  Stream& stream() const { return bench.stream(); }
  /// Throws unless the buffer is on `owner` and includes `bytes`.
  Buffer& bufferOn(const Card& owner, BufferName name, Range bytes = {}) const;
  Buffer& buffer(BufferName name, Range bytes = {}) const { return bufferOn(card, name, bytes); }
  /// For long loops. Throws if the job was cancelled, or has failed on another card.
  void stopIfFailed() const;
};

/// It may leave work on the stream: the list ends only when that has.
using Command = std::function<void(Context&)>;

/// Commands that run in order, on one card's compute lane.
struct CommandList {
  Card* card = nullptr;
  std::vector<Command> commands;
};

/// The lists of a stage run side by side, and the next stage begins when all of them have ended.
using Stage = std::vector<CommandList>;

struct Job {
  std::vector<PagedArray::Use> uses;
  /// If given, the job's only use concerns just these elements.
  std::shared_ptr<IndexBatch> indices;
  /// It is taken before the first command runs.
  Scratch scratch;
  std::vector<Stage> stages;
  /// The profiler then leaves it out.
  bool isSelfTest = false;
  /// A job may be submitted again, but only once it has ended.
  std::atomic<bool> isUnderWay = false;
};

/// Gives a job its place in the order of its arrays. The caller must start or run the result.
OperationPtr submit(const std::shared_ptr<Job>& job);

}  // namespace vma::job

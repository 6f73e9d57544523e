#pragma once

#include <deque>

#include "device/device.h"
#include "device/opencl/program.h"
#include "device/opencl/shared_queue.h"
#include "device/trace.h"

namespace vma::cl {

/// storage.cl, which is built as two programs: one for words of 1 and 2 bytes, and one for the
/// rest.
struct StoragePrograms {
  std::shared_ptr<Program> narrow;
  std::shared_ptr<Program> wide;

  Program& of(u64 wordBytes) const { return wordBytes < 4 ? *narrow : *wide; }
};

/// Keeps an event for every command, since only its event tells that a command failed.
class OpenClStream final : public Stream {
 public:
  /// The slabs that one launch of a gather or a scatter takes.
  static constexpr u64 kSlabWindow = 32;

  /// `storage` is storage.cl, built for the queue's device.
  OpenClStream(SharedQueue& queue, StoragePrograms storage, const DeviceInfo& info);
  ~OpenClStream() override { abandon(); }

  void read(const Buffer& source, u64 offset, std::byte* target, const Rows& rows) override;
  void write(Buffer& target, u64 offset, const std::byte* source, const Rows& rows) override;
  void copy(const Buffer& source, Range bytes, Buffer& target, u64 offset) override;
  void fill(Buffer& target, Range bytes, const Buffer& pattern, u64 patternBytes) override;
  void zero(Buffer& target, u64 size) override;
  void gather(const Slabs& source, const DeviceBatch& batch) override;
  void scatter(const Slabs& target, const DeviceBatch& batch, Buffer& workspace) override;
  void launch(Program& program, const std::string& kernel,
              std::span<const KernelArgument> arguments, Grid grid) override;

  Mark mark() override;
  void wait(Mark mark) override;
  void abandon() noexcept override;

 private:
  /// What a recording gets once the command's times are known.
  struct Label {
    trace::Command command;
    trace::Kernel kernel;
  };
  struct Running {
    Handle<EventId> event;
    /// Null while nothing records.
    std::unique_ptr<Label> label;
  };

  std::unique_ptr<Label> labelFor(const SharedQueue::Turn& turn, trace::Engine engine,
                                  u64 bytes) const;
  static void record(const Running& finished);
  /// Calls a clEnqueue… function, whose last three parameters are about events.
  template <typename Function, typename... Arguments>
  void enqueue(trace::Engine engine, u64 bytes, const char* call, Function function,
               Arguments... arguments);
  void enqueueKernel(OpenClProgram& built, const std::string& kernel,
                     std::span<const KernelArgument> arguments, Grid grid);
  void launchStorage(Program& program, const std::string& kernel,
                     std::span<const KernelArgument> arguments, u64 workItems);
  void launchBatch(const char* kernel, const Slabs& slabs, const DeviceBatch& batch,
                   const Buffer* table, u32 tableMask);

  SharedQueue& queue_;
  const DeviceInfo& info_;
  StoragePrograms storage_;
  std::deque<Running> running_;
  Mark finished_ = 0;
};

}  // namespace vma::cl

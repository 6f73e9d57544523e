// What the engine needs of a card. OpenCL devices and plain RAM implement it, and tests wrap it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "base/types.h"

namespace vma {

enum class DeviceKind { Gpu, Cpu, Host };

struct DeviceInfo {
  std::string name;
  std::string vendor;
  /// The driver's name and version.
  std::string driver;
  DeviceKind kind = DeviceKind::Host;
  /// Its memory is the host's RAM, as for CPU devices and integrated GPUs.
  bool sharesRam = true;
  /// Its kernels run on the host's cores, as for CPU devices and simulated GPUs.
  bool sharesCores = true;
  /// A kernel can run beside others, and has a clock to end by: see `WaitingKernel`.
  bool suitsWaitingKernels = false;
  u64 memoryBytes = 0;
  u64 maxBufferBytes = 0;
  u32 computeUnits = 1;
  u64 maxWorkGroupSize = 1;
  u64 localMemoryBytes = 0;
  /// The most bytes that one kernel's arguments may take together.
  u64 maxParameterBytes = 0;
  /// OpenCL's list, separated by spaces.
  std::string extensions;
};

/// Memory on a device. A command that is already issued keeps it alive.
class Buffer : Immovable {
 public:
  explicit Buffer(u64 size) : size_(size) {}
  virtual ~Buffer() = default;

  u64 size() const { return size_; }
  /// The buffer's own bytes on the host card; empty on any other.
  virtual Bytes hostBytes() const { return {}; }
  /// Where the host finds a buffer from `allocateMapped`; empty for any other.
  virtual Bytes mappedBytes() const { return {}; }

 private:
  const u64 size_;
};

/// While this lives, a region of host memory is fit for DMA.
class Pin : Immovable {
 public:
  virtual ~Pin() = default;
};

/// What the driver says of a program's kernels, taken together.
struct KernelLimits {
  /// The most work-items in a group that every kernel accepts.
  u64 groupSize = 0;
  /// The most local memory that any kernel takes.
  u64 localBytes = 0;
};

/// Compiled kernels. Any number of threads may launch them at once.
class Program : Immovable {
 public:
  virtual ~Program() = default;
  virtual KernelLimits limits() const = 0;
};

/// A driver's optimizer may miscompile a program that is right without it.
enum class Optimizer { On, Off };

/// A buffer (possibly null), or the bytes of a value.
using KernelArgument = std::variant<const Buffer*, ConstBytes>;

template <typename T>
KernelArgument byValue(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

struct Grid {
  u64 groups = 1;
  u64 groupSize = 1;
  /// Global ids begin after this many groups.
  u64 firstGroup = 0;
};

/// The shape of a copy: `count` rows of `bytes` each. The pitches matter from two rows up.
struct Rows {
  u64 bytes = 0;
  u64 count = 1;
  u64 devicePitch = 0;
  u64 hostPitch = 0;
};

/// Elements that lie densely in a list of buffers, all but the last of them full.
struct Slabs {
  std::span<Buffer* const> buffers;
  u64 elementsPerSlab = 0;
  u64 elementBytes = 0;
};

/// A batch in device memory: `count` 64-bit indices into `Slabs`, and as many elements.
struct DeviceBatch {
  /// In place of an index, for an element that is not to be moved.
  static constexpr u64 kSkipped = u64{1} << 63;

  const Buffer* indices = nullptr;
  Buffer* values = nullptr;
  u32 count = 0;
  /// No index comes twice, which spares a scatter two kernels.
  bool isDistinct = false;
};

/// Commands that run in order, behind the caller's back. One thread uses a stream at a time.
/// Host memory given to a command must stay valid until a wait has covered that command.
class Stream : Immovable {
 public:
  /// Stands for all commands issued before it was taken.
  using Mark = u64;

  virtual ~Stream() = default;

  virtual void read(const Buffer& source, u64 offset, std::byte* target, const Rows& rows) = 0;
  virtual void write(Buffer& target, u64 offset, const std::byte* source, const Rows& rows) = 0;
  /// Within one device. The two ranges must not overlap.
  virtual void copy(const Buffer& source, Range bytes, Buffer& target, u64 offset) = 0;

  /// Repeats the first `patternBytes` of `pattern` over `bytes`, whose ends are multiples of it.
  virtual void fill(Buffer& target, Range bytes, const Buffer& pattern, u64 patternBytes) = 0;
  /// Zeroes a whole buffer, whose size is a multiple of 16.
  virtual void zero(Buffer& target, u64 size) = 0;
  virtual void gather(const Slabs& source, const DeviceBatch& batch) = 0;
  /// The last of equal indices wins. `workspace` has room for `kScatterWorkspace` bytes an index.
  virtual void scatter(const Slabs& target, const DeviceBatch& batch, Buffer& workspace) = 0;
  static constexpr u64 kScatterWorkspace = 16;

  virtual void launch(Program& program, const std::string& kernel,
                      std::span<const KernelArgument> arguments, Grid grid) = 0;

  /// Also makes sure that the commands so far are on their way.
  virtual Mark mark() = 0;
  /// Returns or throws only when none of the commands before `mark` is running any more.
  virtual void wait(Mark mark) = 0;
  void finish() { wait(mark()); }
  /// Waits for every command and forgets their failures.
  virtual void abandon() noexcept = 0;
};

/// The streams of one role share a queue, so short work never stands behind long work. OpenCL
/// forbids two queues to write one buffer at once: whoever issues writes must see to that.
enum class StreamRole { Lookup, Store, Download, Upload, Compute };
constexpr u64 kStreamRoles = 5;

/// A kernel that waits on the card for reads, and so answers sooner than a copy does. It is started
/// by a read, and ends by itself within a millisecond. Any thread may use it.
class WaitingKernel : Immovable {
 public:
  static constexpr u64 kMostBytes = 64 * kKiB;
  /// Starting it is a call to the driver, which may block.
  enum class Start { IfNeeded, Never };

  virtual ~WaitingKernel() = default;
  /// False if it has read nothing, for any reason. The caller then uses a copy.
  virtual bool read(u64 slab, u64 offset, Bytes target, Start start) = 0;

  /// A bucket of a table's index: see table/buckets.h.
  static constexpr u64 kBucketBytes = 64;
  /// For `readBucket`, before any read: the rows that lie densely from the first slab on.
  virtual void describeRows(u64 rowBytes, u64 rowsPerSlab) = 0;
  /// Reads a bucket, and in the same trip the row of its first slot with this digest. `row` gets
  /// any bytes if there is none.
  struct BucketRead {
    u64 slab = 0;
    u64 offset = 0;
    std::uint8_t digest = 0;
  };
  virtual bool readBucket(BucketRead place, Bytes bucket, Bytes row, Start start) = 0;
};

/// All methods are thread-safe.
class Device : Immovable {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  /// What the driver says is free now, for all processes together, where it tells.
  virtual std::optional<u64> reportedFreeBytes() = 0;

  /// The content is undefined, and drivers may put off the allocation until the first use.
  virtual std::unique_ptr<Buffer> allocate(u64 size) = 0;
  /// Host memory that kernels use where it lies, or null if the driver has no such thing.
  virtual std::unique_ptr<Buffer> allocateMapped(u64 size) = 0;
  /// `memory` is page-aligned, and no part of it is pinned already. Gives null if it is more than
  /// the device can pin at once: copies to and from it then work as for any other memory.
  virtual std::unique_ptr<Pin> pin(Bytes memory) = 0;
  /// `optimizer` concerns the kernels behind the stream's fill, zero, gather and scatter.
  virtual std::unique_ptr<Stream> openStream(StreamRole role, Optimizer optimizer) = 0;
  /// Null without mapped memory, or for too many slabs. The slabs must outlive it, and their sizes
  /// are multiples of 16.
  virtual std::unique_ptr<WaitingKernel> openWaitingKernel(std::span<Buffer* const> slabs) = 0;
  /// NVIDIA's driver stops a context's copies and kernels for the last 14 ms of a build, unless it
  /// finds the code in its cache on disk. This puts it there, from a context of its own that takes
  /// less than `kRehearsalBytes` of VRAM meanwhile. With other drivers it does nothing.
  virtual void rehearseCompile(const std::string& /*source*/, Optimizer /*optimizer*/) {}
  static constexpr u64 kRehearsalBytes = kGiB;
  /// Builds OpenCL C, unless some thread has just done so. The host card refuses.
  virtual std::shared_ptr<Program> compile(const std::string& source, Optimizer optimizer) = 0;
};

}  // namespace vma

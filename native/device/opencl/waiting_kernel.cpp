// The host's side of waiting.cl, which explains the requests and the mailbox.
#include "device/opencl/waiting_kernel.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstring>
#include <utility>
#include <vector>

#include "base/error.h"
#include "device/opencl/program.h"
#include "device/trace.h"
#include "waiting_cl.h"  // Made from waiting.cl by scripts/embed-kernel.js.

namespace vma::cl {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr u64 kWordBytes = 16;
constexpr u64 kGroupSize = 256;
constexpr u64 kStop = ~u64{0};
constexpr u64 kWantsBucket = 0x2000;

/// A kernel that has not answered by then has found no room on the card, as when another process
/// has its turn there. Copies then take over for a while.
constexpr auto kPatienceWhileRunning = 100us;
constexpr auto kPatienceAtStart = 500us;
constexpr auto kRest = 100ms;

struct Mailbox {
  alignas(128) std::atomic<u64> request;
  alignas(128) std::atomic<u64> answered;
  /// The number of the last launch that has ended.
  std::atomic<u64> ended;
  std::atomic<u64> rowOffset;
  alignas(128) std::byte data[WaitingKernel::kBucketBytes + WaitingKernel::kMostBytes + kWordBytes];
};
static_assert(offsetof(Mailbox, answered) == 16 * sizeof(u64) &&
              offsetof(Mailbox, data) == 32 * sizeof(u64));

/// Each work-item notes one slab's address, and three other arguments follow.
u64 slabsInLaunch(const DeviceInfo& info) {
  return std::min(kGroupSize, info.maxParameterBytes / sizeof(u64) - 3);
}

std::string sourceFor(const DeviceInfo& info) {
  // A poll takes a GPU about a microsecond, and a CPU device a nanosecond.
  const char* bounds = info.sharesCores ? "#define MOST_POLLS 1000000\n"
                                        : "#define NVIDIA\n#define MOST_POLLS 2000\n";
  return slabMacros(slabsInLaunch(info)) + "#define GROUP " + std::to_string(kGroupSize) +
         "\n#define LIFE_NANOS 1000000\n" + bounds + kWaitingSource;
}

class OpenClWaitingKernel final : public WaitingKernel {
 public:
  OpenClWaitingKernel(Device& device, Handle<QueueId> queue, std::span<Buffer* const> slabs,
                      std::unique_ptr<Buffer> memory)
      : program_(device.compile(sourceFor(device.info()), Optimizer::On)),
        queue_(std::move(queue)),
        memory_(std::move(memory)),
        mailbox_(*new (memory_->mappedBytes().data()) Mailbox()),
        arguments_(slabs.begin(), slabs.end()) {
    arguments_.resize(slabsInLaunch(device.info()), nullptr);
    arguments_.insert(arguments_.end(), {memory_.get(), byValue(launches_), byValue(rows_)});
  }

  ~OpenClWaitingKernel() override {
    mailbox_.request = kStop;
    checkInCleanup(api().Finish(queue_.get()), "clFinish");
  }

  bool read(u64 slab, u64 offset, Bytes target, Start start) override {
    const u64 first = offset / kWordBytes;
    const u64 words = divideUp(offset + target.size(), kWordBytes) - first;
    const std::unique_lock lock = ask(slab << 40 | first << 14 | words, target.size(), start);
    if (!lock) return false;
    std::memcpy(target.data(), &mailbox_.data[offset % kWordBytes], target.size());
    return true;
  }

  void describeRows(u64 rowBytes, u64 rowsPerSlab) override {
    rows_ = {static_cast<u32>(rowBytes), static_cast<u32>(rowsPerSlab)};
  }

  bool readBucket(BucketRead place, Bytes bucket, Bytes row, Start start) override {
    require(bucket.size() == kBucketBytes && row.size() == rows_[0], "a bucket and a row");
    const u64 request =
        place.slab << 40 | place.offset / kWordBytes << 14 | kWantsBucket | place.digest;
    const std::unique_lock lock = ask(request, row.size(), start);
    if (!lock) return false;
    std::memcpy(bucket.data(), mailbox_.data, kBucketBytes);
    const u64 offset = kBucketBytes + mailbox_.rowOffset % kWordBytes;
    std::memcpy(row.data(), &mailbox_.data[offset], row.size());
    return true;
  }

 private:
  /// The lock is held if the answer is in the mailbox.
  std::unique_lock<std::mutex> ask(u64 place, u64 bytes, Start start) {
    // A recording is to show every transfer, and it can't see these.
    if (bytes > kMostBytes || trace::Recording::isOn()) return {};
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || Clock::now() < restsUntil_) return {};
    if (start == Start::Never && hasEnded()) return {};
    if (!awaitAnswer(post(place), start)) return {};
    return lock;
  }

  bool hasEnded() const { return mailbox_.ended == launches_; }

  /// The counter wraps round, and a request must never look as if it were answered already.
  u64 post(u64 place) {
    u64 request = 0;
    do {
      request = ++requests_ << 48 | place;
    } while (request == mailbox_.answered);
    mailbox_.request.store(request, std::memory_order_release);
    return request;
  }

  bool awaitAnswer(u64 request, Start start) {
    bool mayLaunch = start == Start::IfNeeded;
    for (auto deadline = Clock::now() + kPatienceWhileRunning; Clock::now() < deadline;) {
      // In this order, since the kernel may answer and then end.
      const bool isOver = hasEnded();
      if (mailbox_.answered == request) return true;
      if (!isOver) continue;
      if (!std::exchange(mayLaunch, false)) return false;
      if (!launch()) break;
      deadline = Clock::now() + kPatienceAtStart;
    }
    if (mailbox_.answered == request) return true;
    restsUntil_ = Clock::now() + kRest;
    return false;
  }

  /// If the card has failed, the copy that is made instead will say so.
  bool launch() {
    ++launches_;
    try {
      static_cast<OpenClProgram&>(*program_).enqueue(queue_.get(), "wait_for_reads", arguments_,
                                                     {1, kGroupSize});
    } catch (const Error&) {
      --launches_;
      return false;
    }
    return api().Flush(queue_.get()) == SUCCESS;
  }

  const std::shared_ptr<Program> program_;
  const Handle<QueueId> queue_;
  const std::unique_ptr<Buffer> memory_;
  Mailbox& mailbox_;
  /// The last two of them point to `launches_` and `rows_`.
  std::vector<KernelArgument> arguments_;
  std::mutex mutex_;
  u64 launches_ = 0;
  std::array<u32, 2> rows_{1, 1};
  u64 requests_ = 0;
  Clock::time_point restsUntil_;
};

}  // namespace

std::unique_ptr<WaitingKernel> makeWaitingKernel(Device& device, Handle<QueueId> queue,
                                                 std::span<Buffer* const> slabs) {
  if (slabs.size() > slabsInLaunch(device.info())) return nullptr;
  std::unique_ptr<Buffer> memory = device.allocateMapped(sizeof(Mailbox));
  if (!memory) return nullptr;
  return std::make_unique<OpenClWaitingKernel>(device, std::move(queue), slabs, std::move(memory));
}

}  // namespace vma::cl

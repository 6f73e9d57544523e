#include "algorithms/sort.h"

#include <algorithm>
#include <array>
#include <queue>
#include <tuple>

namespace vma::algorithms {
namespace {

/// Reads one run, a block at a time.
class RunReader {
 public:
  RunReader(const job::Context& context, const Run& run, u64 blockLength)
      : context_(context), run_(run), blockLength_(blockLength) {
    readBlock();
  }

  const std::byte* element() const {
    return &elements_[(position_ - block_.begin) * run_.range.elementBytes()];
  }
  /// Where the element stood in the array, which settles ties between runs.
  u64 origin() const {
    return run_.range.arrayIndexOf(run_.range.local.begin + origins_[position_ - block_.begin]);
  }

  /// Returns false at the run's end.
  bool advance() {
    if (++position_ == run_.range.local.size()) return false;
    if (position_ == block_.end) readBlock();
    return true;
  }

 private:
  void readBlock() {
    const u64 elementBytes = run_.range.elementBytes();
    block_ = {position_, std::min(position_ + blockLength_, run_.range.local.size())};
    elements_.resize(block_.size() * elementBytes);
    origins_.resize(block_.size());
    download(run_.elements, block_.times(elementBytes), elements_);
    download(run_.origins, block_.times(sizeof(u32)), std::as_writable_bytes(std::span(origins_)));
  }

  void download(job::BufferName source, Range bytes, Bytes target) {
    Shard& shard = *run_.range.shard;
    const Buffer& buffer = context_.bufferOn(shard.card(), source, bytes);
    runOn(shard.card().download(),
          [&](Workbench& bench) { job::readBuffer(bench, buffer, bytes.begin, target); });
    shard.bytesFrom += bytes.size();
  }

  const job::Context& context_;
  const Run& run_;
  u64 blockLength_;
  u64 position_ = 0;
  Range block_;
  std::vector<std::byte> elements_;
  std::vector<u32> origins_;
};

/// Memory that comes from `new` or from the system, and so suits any alignment.
template <typename T>
std::span<T> viewAs(Bytes memory) {
  return {reinterpret_cast<T*>(memory.data()), memory.size() / sizeof(T)};
}

}  // namespace

job::Command sortRunOnHost(Run run, Ranking ranking, job::BufferName workspace) {
  require(run.range.shard->card().info().kind == DeviceKind::Host, "a run on the host card");
  return [=](job::Context& context) {
    using Entry = std::array<u64, 2>;  // A rank and an origin.
    const job::ShardRange& range = run.range;
    const u64 length = range.local.size();
    const auto memoryOf = [&](job::BufferName name, u64 size) {
      return context.bufferOn(range.shard->card(), name, {0, size}).hostBytes().first(size);
    };
    const auto elementAt = [&](u64 n) {
      return job::hostElement(*range.shard, range.local.begin + n);
    };

    const auto entries = viewAs<Entry>(memoryOf(workspace, length * sizeof(Entry)));
    for (u64 n = 0; n < length; ++n) {
      entries[n] = {ranking.rankOf(elementAt(n)), n};
    }
    std::ranges::sort(entries);

    const u64 elementBytes = range.elementBytes();
    const Bytes elements = memoryOf(run.elements, length * elementBytes);
    const auto origins = viewAs<u32>(memoryOf(run.origins, length * sizeof(u32)));
    for (u64 place = 0; place < length; ++place) {
      origins[place] = static_cast<u32>(entries[place][1]);
      std::memcpy(&elements[place * elementBytes], elementAt(origins[place]), elementBytes);
    }
  };
}

job::Command mergeRuns(std::vector<Run> runs, Ranking ranking, job::ArrayRange target) {
  u64 length = 0;
  for (const Run& run : runs) {
    require(!run.range.local.empty() && run.range.storage == target.storage, "runs of the target");
    length += run.range.local.size();
  }
  require(length == target.size(), "as many elements as the target has");

  return [=](job::Context& context) {
    const u64 elementBytes = target.elementBytes();
    const u64 blockLength = std::min(job::blockLengthFor(elementBytes), target.size());
    std::vector<std::byte> block(blockLength * elementBytes);
    std::vector<RunReader> readers;
    readers.reserve(runs.size());

    using Head = std::tuple<u64, u64, RunReader*>;  // Its rank and its origin.
    std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
    const auto enter = [&](RunReader& reader) {
      heads.emplace(ranking.rankOf(reader.element()), reader.origin(), &reader);
    };
    for (const Run& run : runs) {
      enter(readers.emplace_back(context, run, divideUp(blockLength, runs.size())));
    }

    for (const Range elements : job::cutInto(target.elements, blockLength)) {
      context.stopIfFailed();
      for (u64 n = 0; n < elements.size(); ++n) {
        RunReader& reader = *std::get<RunReader*>(heads.top());
        heads.pop();
        std::memcpy(&block[n * elementBytes], reader.element(), elementBytes);
        if (reader.advance()) enter(reader);
      }
      target.narrowedTo(elements).write(block);
    }
  };
}

}  // namespace vma::algorithms

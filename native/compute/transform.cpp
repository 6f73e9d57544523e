#include "compute/transform.h"

#include <deque>

#include "base/error.h"
#include "compute/desk.h"
#include "compute/programs.h"
#include "compute/scratch.h"
#include "compute/table_copies.h"

namespace vma::compute {
namespace {

constexpr const char* kKernel = "vma_transform";
constexpr u64 kUsualGroupSize = 256;
constexpr u64 kSmallElementsPerItem = 4;
/// The status buffer holds a flag, and from here on the zeros that a stray lookup reads.
constexpr u64 kZerosOffset = 16;

/// Mirrors `vma_span` in transform.cl.
struct Span {
  u64 localStart;
  u64 pageSize;
  u32 first;
  u32 count;
  /// 0 where local indices are the array's own.
  u32 ownChannels;
  u32 allChannels;
};

/// One shard's share of the work.
class Worker : Immovable {
 public:
  Worker(const Transform& job, const Part& part, TableCopies& tables)
      : job_(job), part_(part), tables_(tables), desk_(part.card()) {}

  void compile() {
    Card& card = part_.card();
    const u64 most = card.info().maxWorkGroupSize;
    if (job_.groupSize > most) {
      throw Error(Code::OutOfRange, "Expected at most " + std::to_string(most) +
                                        " for workGroupSize on " + card.info().name +
                                        ", received " + std::to_string(job_.groupSize));
    }
    // NVIDIA's driver says that no kernel takes more than 256, so a chosen size is compiled in.
    const std::string size = std::to_string(job_.groupSize);
    const std::string attribute =
        job_.groupSize > 0 ? "__attribute__((reqd_work_group_size(" + size + ", 1, 1)))" : "";
    const std::string definitions = "#define VMA_GROUP_SIZE " + attribute + "\n#define VMA_ITEMS " +
                                    std::to_string(elementsPerItem()) + "\n" +
                                    tables_.definitionsFor(card);
    program_ = card.device()->compile(definitions + job_.source, kQuiet);
    groupSize_ = job_.groupSize > 0
                     ? job_.groupSize
                     : std::min(kUsualGroupSize, program_->maxWorkGroupSize(kKernel));
  }

  /// `staged[n]` says whether input n comes through the host, in blocks of `blockSize`.
  void plan(Scratch& scratch, const std::vector<bool>& staged, u64 blockSize) {
    Card& card = part_.card();
    if (isInterleaved()) channels_ = scratch.plan(card, channels().size_bytes());
    if (!job_.tables.empty()) status_ = scratch.plan(card, statusBytes());
    blocks_.resize(staged.size());
    for (u64 n = 0; n < staged.size(); ++n) {
      const u64 bytes = blockSize * job_.inputs[n]->geometry().elementBytes;
      if (staged[n]) blocks_[n] = scratch.plan(card, bytes);
    }
    scratch_ = &scratch;
  }

  void prepare() {
    if (channels_) desk_.upload(*bufferOf(channels_), 0, std::as_bytes(channels()));
    if (status_) desk_.stream().zero(*bufferOf(status_), statusBytes());
  }

  /// Uploads this shard's share of a block of an input, whose bytes are in index order.
  void stage(u64 input, Range block, ConstBytes bytes) {
    const Part part = partOf(*part_.storage, block);
    const u64 elementBytes = job_.inputs[input]->geometry().elementBytes;
    const u64 pageSize = part_.storage->geometry().pageSize;
    std::vector<std::byte> own;
    for (u64 index = part.local.begin; index < part.local.end && isInterleaved();) {
      const u64 count = std::min(pageSize - index % pageSize, part.local.end - index);
      const u64 offset = (part.globalIndex(index) - block.begin) * elementBytes;
      const ConstBytes run = bytes.subspan(offset, count * elementBytes);
      own.insert(own.end(), run.begin(), run.end());
      index += count;
    }
    desk_.upload(*bufferOf(blocks_[input]), 0, isInterleaved() ? own : bytes);
    part_.shard->bytesTo += part.local.size() * elementBytes;
  }

  /// Issues a launch for each stretch in which no array passes from one slab to the next.
  void issue(Range block) {
    const Part target = partOf(*part_.storage, block);
    for (u64 done = 0; done < target.local.size();) {
      Piece piece = target.pieceAt(done);
      std::vector<Piece> inputs;
      for (u64 n = 0; n < job_.inputs.size(); ++n) {
        const Piece inBlock{bufferOf(blocks_[n]), 0, static_cast<u32>(done), piece.count, done};
        inputs.push_back(blocks_[n] ? inBlock : partOf(*job_.inputs[n], block).pieceAt(done));
        piece.count = std::min(piece.count, inputs.back().count);
      }
      launch(piece, inputs);
      done += piece.count;
    }
    desk_.stream().mark();
  }

  /// Waits, and throws if the kernel looked outside a table.
  void finish() {
    if (!status_) return desk_.finish();
    Slot& flag = desk_.mailbox()[0];
    desk_.download(*bufferOf(status_), 0, std::as_writable_bytes(std::span(&flag, 1)));
    if (flag.x == 0) return;
    const Table& table = job_.tables.at(flag.x - 1);
    throw Error(Code::OutOfRange, "The code read outside the table '" + table.name +
                                      "', whose length is " + std::to_string(table.length()) +
                                      "; those reads gave zero");
  }

 private:
  using Planned = std::optional<Scratch::Ticket>;

  Buffer* bufferOf(Planned ticket) const { return ticket ? &(*scratch_)[*ticket] : nullptr; }
  bool isInterleaved() const { return !part_.storage->placement().holdsAll(part_.shard->number()); }
  std::span<const u32> channels() const {
    return part_.storage->placement().channelsOf(part_.shard->number());
  }

  u64 elementsPerItem() const {
    return job_.hasSmallElements && part_.local.size() >= kLongJob ? kSmallElementsPerItem : 1;
  }

  u64 statusBytes() const {
    const u64 largest =
        std::ranges::max_element(job_.tables, {}, &Table::elementBytes)->elementBytes;
    return kZerosOffset + roundUp(largest, kZerosOffset);
  }

  /// The part of a block that pairs up with this shard's, in the target or an array alongside it.
  Part partOf(Storage& storage, Range block) const {
    const bool isSole = part_.local.size() == job_.target.size();
    Shard& shard = isSole ? storage.shardOfPage(block.begin / storage.geometry().pageSize)
                          : storage.shards()[part_.shard->number()];
    return {&storage, &shard, storage.localElements(shard, block)};
  }

  void launch(const Piece& piece, const std::vector<Piece>& inputs) {
    const Span span{piece.slabStart + piece.begin,
                    part_.storage->geometry().pageSize,
                    piece.begin,
                    piece.count,
                    static_cast<u32>(isInterleaved() ? channels().size() : 0),
                    static_cast<u32>(part_.storage->placement().channelCount())};
    std::vector<KernelArgument> arguments{piece.slab, byValue(span), bufferOf(channels_),
                                          bufferOf(status_)};
    for (const Piece& input : inputs) {
      arguments.insert(arguments.end(), {input.slab, byValue(input.begin)});
    }
    tables_.appendArguments(part_.card(), arguments);
    for (const std::vector<std::byte>& parameter : job_.parameters) {
      arguments.emplace_back(ConstBytes(parameter));
    }
    const Grid grid{divideUp(piece.count, groupSize_ * elementsPerItem()), groupSize_};
    desk_.stream().launch(*program_, kKernel, arguments, grid);
  }

  const Transform& job_;
  const Part part_;
  const TableCopies& tables_;
  const Scratch* scratch_ = nullptr;
  Planned channels_;
  Planned status_;
  std::vector<Planned> blocks_;
  std::shared_ptr<Program> program_;
  u64 groupSize_ = 1;
  Desk desk_;
};

/// Which inputs must come through the host.
std::vector<bool> findStaged(const Transform& job) {
  std::vector<bool> staged;
  for (Storage* input : job.inputs) {
    const bool isChangedUnderfoot = job.worksInPlace && input == job.target.storage;
    staged.push_back(isChangedUnderfoot || !lieAlongside(job.target, {input, job.target.elements}));
  }
  return staged;
}

u64 blockSizeOf(const Transform& job, const std::vector<bool>& staged) {
  u64 bytes = 0;
  for (u64 n = 0; n < staged.size(); ++n) {
    if (staged[n]) bytes += job.inputs[n]->geometry().elementBytes;
  }
  return bytes == 0 ? job.target.size() : std::min(job.target.size(), blockSizeFor(bytes));
}

}  // namespace

void transform(const Transform& job) {
  const std::vector<Part> parts = job.target.parts();
  Scratch scratch;
  TableCopies tables(job.tables, parts, scratch);
  const std::vector<bool> staged = findStaged(job);
  const u64 blockSize = blockSizeOf(job, staged);
  std::deque<Worker> workers;
  for (const Part& part : parts) {
    workers.emplace_back(job, part, tables).plan(scratch, staged, blockSize);
  }
  inParallel(workers.size(), [&](u64 n) { workers[n].compile(); });
  scratch.take("The scratch memory for transform's tables and inputs");
  tables.fill();
  std::ranges::for_each(workers, &Worker::prepare);

  std::vector<std::byte> bytes;
  for (const Range block : cutInto(job.target.elements, blockSize)) {
    for (u64 input = 0; input < staged.size(); ++input) {
      if (!staged[input]) continue;
      const Slice source{job.inputs[input], block};
      bytes.resize(source.size() * source.elementBytes());
      source.read(bytes);
      inParallel(workers.size(), [&](u64 n) { workers[n].stage(input, block, bytes); });
    }
    for (Worker& worker : workers) {
      worker.issue(block);
    }
  }
  std::ranges::for_each(workers, &Worker::finish);
}

}  // namespace vma::compute

#include "addon/job_reader.h"

#include "addon/attachment.h"
#include "algorithms/cell_offsets.h"
#include "algorithms/ranked.h"
#include "algorithms/scan.h"
#include "engine/card_registry.h"

namespace vma::addon {
namespace {

using algorithms::Field;

Napi::Value member(Napi::Value object, const char* name) {
  napi_value value = nullptr;
  require(napi_get_named_property(object.Env(), object, name, &value) == napi_ok, "an object");
  return {object.Env(), value};
}

u64 countIn(Napi::Value object, const char* name) {
  return toCount(member(object, name));
}

Bytes bytesIn(Napi::Value object, const char* name) {
  return toBytes(member(object, name));
}

Card& cardIn(Napi::Value object) {
  return CardRegistry::instance().find(toText(member(object, "card")));
}

/// From the members `start` and `count`.
Range toRange(Napi::Value span) {
  const u64 start = countIn(span, "start");
  return {start, start + countIn(span, "count")};
}

Field fieldIn(Napi::Value object, u64 elementBytes) {
  const Napi::Value field = member(object, "field");
  return Field::within(elementBytes, countIn(field, "offset"), countIn(field, "bytes"),
                       countIn(field, "kind"));
}

algorithms::Ranking rankingIn(Napi::Value command, u64 elementBytes) {
  const IndexList textRanks = toIndices(member(command, "textRanks"));
  require(std::holds_alternative<std::span<const u32>>(textRanks), "ranks of 32 bits");
  return {fieldIn(command, elementBytes), toFlag(member(command, "descending")),
          std::get<std::span<const u32>>(textRanks)};
}

job::CountedSize sizeIn(Napi::Value command) {
  const Napi::Value size = member(command, "size");
  return {{bytesIn(size, "counter")}, countIn(size, "most"), countIn(size, "unitBytes")};
}

}  // namespace

JobReader::JobReader(Napi::Value description) {
  job_->scratch.purpose = "The scratch memory for " + toText(member(description, "name"));
  job_->isSelfTest = toFlag(member(description, "isSelfTest"));
  for (const Napi::Value use : toList(member(description, "uses"))) {
    readUse(use);
  }
  if (const Napi::Value additions = member(description, "additions"); !additions.IsUndefined()) {
    readAdditions(additions);
  }
  for (const Napi::Value buffer : toList(member(description, "scratch"))) {
    job_->scratch.plan(cardIn(buffer), countIn(buffer, "bytes"));
  }
  for (const Napi::Value lists : toList(member(description, "stages"))) {
    job::Stage& stage = job_->stages.emplace_back();
    for (const Napi::Value list : toList(lists)) {
      stage.push_back(readList(list));
    }
  }
}

void JobReader::checkArraysOf(Napi::Value description) const {
  std::vector<u64> ids;
  for (const Napi::Value use : toList(member(description, "uses"))) {
    ids.push_back(Attachment::from(member(use, "array")).array().id());
  }
  require(ids == arrayIds_, "the description that the job was read from");
}

void JobReader::readUse(Napi::Value use) {
  Attachment& attachment = Attachment::from(member(use, "array"));
  if (toText(member(use, "access")) == "write") attachment.beginWrite();
  const Access access = toText(member(use, "access")) == "read" ? Access::Read : Access::Write;
  job_->uses.push_back({&attachment.array(), toRange(use), access});
  arrayIds_.push_back(attachment.array().id());
  effect_ = std::max(effect_, attachment.effectOf(access));
}

void JobReader::readAdditions(Napi::Value additions) {
  require(job_->uses.size() == 1, "one array to add to");
  Storage& storage = job_->uses[0].array->storage();
  job_->indices =
      std::make_shared<IndexBatch>(storage, toIndices(member(additions, "indices")),
                                   toCount(member(additions, "limit")), IndexBatch::Split::None);
  additions_ = std::make_shared<algorithms::Additions>(
      job_->indices, fieldIn(additions, storage.geometry().elementBytes),
      bytesIn(additions, "deltas"));
}

job::CommandList JobReader::readList(Napi::Value list) {
  card_ = &cardIn(list);
  job::CommandList result{card_, {}};
  for (const Napi::Value command : toList(member(list, "commands"))) {
    const auto reader = readers().find(toText(member(command, "kind")));
    require(reader != readers().end(), "a known kind of command");
    result.commands.push_back(reader->second(*this, command));
  }
  return result;
}

const std::map<std::string_view, JobReader::Reader>& JobReader::readers() {
  using Value = Napi::Value;
  static const std::map<std::string_view, Reader> byKind{
      {"launch", [](JobReader& self, Value it) { return job::launch(self.toLaunch(it)); }},
      {"upload",
       [](JobReader& self, Value it) {
         return job::upload(bytesIn(it, "source"), self.toBufferName(member(it, "target")),
                            countIn(it, "offset"));
       }},
      {"download",
       [](JobReader& self, Value it) {
         return job::download(self.toBufferName(member(it, "source")), countIn(it, "offset"),
                              bytesIn(it, "target"));
       }},
      {"copy",
       [](JobReader& self, Value it) {
         return job::copy(self.toBufferName(member(it, "source")), toRange(it),
                          self.toBufferName(member(it, "target")), countIn(it, "offset"));
       }},
      {"copyExtents",
       [](JobReader& self, Value it) {
         return job::copyExtents(self.toMoves(member(it, "moves")), countIn(it, "elementBytes"));
       }},
      {"relay",
       [](JobReader& self, Value it) {
         cardIn(it).open();
         return job::relay(cardIn(it), self.toMoves(member(it, "moves")),
                           countIn(it, "elementBytes"));
       }},
      {"zero",
       [](JobReader& self, Value it) {
         return job::zero(self.toBufferName(member(it, "target")), countIn(it, "bytes"));
       }},
      {"beginReport",
       [](JobReader& /*self*/, Value it) {
         return job::beginReport(countIn(it, "target"), countIn(it, "bytes"));
       }},
      {"wait", [](JobReader& /*self*/, Value /*it*/) { return job::wait(); }},
      {"touch", [](JobReader& /*self*/, Value it) { return job::touch(bytesIn(it, "target")); }},
      {"continueIf",
       [](JobReader& /*self*/, Value it) {
         const Range values{countIn(it, "least"), countIn(it, "most") + 1};
         return job::continueIf({bytesIn(it, "counter")}, values);
       }},
      {"allocate", [](JobReader& /*self*/,
                      Value it) { return job::allocate(countIn(it, "target"), sizeIn(it)); }},
      {"downloadCounted",
       [](JobReader& self, Value it) {
         const auto output = std::make_shared<job::Output::element_type>();
         self.outputs_.push_back(output);
         return job::downloadCounted(self.toBufferName(member(it, "source")), sizeIn(it), output);
       }},
      {"readElements",
       [](JobReader& self, Value it) {
         return job::readElements(self.toArrayRange(member(it, "source")), bytesIn(it, "target"));
       }},
      {"writeElements",
       [](JobReader& self, Value it) {
         return job::writeElements(bytesIn(it, "source"), self.toArrayRange(member(it, "target")));
       }},
      {"continueIfAdding",
       [](JobReader& self, Value it) {
         require(self.additions_ != nullptr, "additions");
         return algorithms::continueIfAdding(self.additions_, self.toShard(it));
       }},
      {"addMany",
       [](JobReader& self, Value it) {
         std::vector<job::Launch> launches;
         for (const Value launch : toList(member(it, "launches"))) {
           launches.push_back(self.toLaunch(launch));
         }
         Shard& shard = self.toShard(it);
         require(self.additions_ && &shard.card() == self.card_, "additions, on the shard's card");
         return algorithms::addMany(self.additions_, self.toStorage(member(it, "array")), shard,
                                    std::move(launches));
       }},
      {"cellOffsetsOnHost",
       [](JobReader& self, Value it) {
         const job::ArrayRange sorted = self.toArrayRange(member(it, "sorted"));
         return algorithms::cellOffsetsOnHost(
             sorted, fieldIn(it, sorted.elementBytes()), toFlag(member(it, "isNullable")),
             self.toArrayRange(member(it, "offsets")), bytesIn(it, "unsorted"));
       }},
      {"scanOnHost",
       [](JobReader& self, Value it) {
         const job::ArrayRange target = self.toArrayRange(member(it, "target"));
         return algorithms::scanOnHost(target, fieldIn(it, target.elementBytes()),
                                       toFlag(member(it, "inclusive")));
       }},
      {"sortRunOnHost",
       [](JobReader& self, Value it) {
         const algorithms::Run run = self.toRun(member(it, "run"));
         return algorithms::sortRunOnHost(run, rankingIn(it, run.range.elementBytes()),
                                          self.toBufferName(member(it, "workspace")));
       }},
      {"mergeRuns",
       [](JobReader& self, Value it) {
         std::vector<algorithms::Run> runs;
         for (const Value run : toList(member(it, "runs"))) {
           runs.push_back(self.toRun(run));
         }
         const job::ArrayRange target = self.toArrayRange(member(it, "target"));
         return algorithms::mergeRuns(runs, rankingIn(it, target.elementBytes()), target);
       }},
      {"sortRanked",
       [](JobReader& self, Value it) {
         const u64 output = countIn(it, "output");
         require(output < self.outputs_.size(), "an earlier output");
         return algorithms::sortRanked(self.outputs_[output], countIn(it, "recordBytes"));
       }},
  };
  return byKind;
}

Storage& JobReader::toStorage(Napi::Value handle) const {
  PagedArray& array = Attachment::from(handle).array();
  require(std::ranges::count(job_->uses, &array, &PagedArray::Use::array) > 0, "an array in use");
  return array.storage();
}

Shard& JobReader::toShard(Napi::Value shard) const {
  std::deque<Shard>& shards = toStorage(member(shard, "array")).shards();
  const u64 number = countIn(shard, "shard");
  require(number < shards.size(), "a shard of the array");
  return shards[number];
}

job::ArrayRange JobReader::toArrayRange(Napi::Value range) const {
  return {&toStorage(member(range, "array")), toRange(range)};
}

job::BufferName JobReader::toBufferName(Napi::Value buffer) const {
  if (buffer.IsNumber()) return {nullptr, toCount(buffer)};
  return {&toShard(buffer), countIn(buffer, "slab")};
}

std::vector<job::Move> JobReader::toMoves(Napi::Value list) const {
  std::vector<job::Move> moves;
  for (const Napi::Value move : toList(list)) {
    moves.push_back({toBufferName(member(move, "source")), toBufferName(member(move, "target")),
                     bytesIn(move, "extent")});
  }
  return moves;
}

job::Launch JobReader::toLaunch(Napi::Value launch) const {
  const auto& [card, program] = unwrap<ProgramHandle>(member(launch, "program"));
  const Grid grid{countIn(launch, "groups"), countIn(launch, "groupSize")};
  require(card == card_ && grid.groupSize > 0, "a program for this card, and a group size");
  job::Launch result{
      program, toText(member(launch, "kernel")), {}, grid, countIn(launch, "groupsInSlice")};
  for (const Napi::Value argument : toList(member(launch, "args"))) {
    if (argument.IsNull()) {
      result.arguments.emplace_back();
    } else if (argument.IsTypedArray()) {
      result.arguments.emplace_back(ConstBytes(toBytes(argument)));
    } else {
      result.arguments.emplace_back(toBufferName(argument));
    }
  }
  return result;
}

algorithms::Run JobReader::toRun(Napi::Value run) const {
  const job::ShardRange range{&toStorage(member(run, "array")), &toShard(run), toRange(run)};
  require(range.local.end <= range.shard->maxCapacity(), "a run within its shard");
  return {range, toBufferName(member(run, "elements")), toBufferName(member(run, "origins"))};
}

}  // namespace vma::addon

#pragma once

#include <napi.h>

#include <map>
#include <string_view>

#include "addon/call.h"
#include "algorithms/add_many.h"
#include "algorithms/sort.h"
#include "job/commands.h"
#include "job/relay.h"

namespace vma::addon {

/// What JavaScript holds of a compiled program.
struct ProgramHandle {
  static constexpr napi_type_tag kTag{0x766d612d70726f67, 0x72616d3c91d2e6b4};

  Card* card = nullptr;
  std::shared_ptr<Program> program;
};

/// Reads a job as `JobDescription` in lib/native-job.ts types it, and throws Code::InvalidArgument
/// for a value of another shape. The job points into the description's typed arrays.
class JobReader : Immovable {
 public:
  static constexpr napi_type_tag kTag{0x766d612d6a6f6272, 0x65616465a7c35e19};

  explicit JobReader(Napi::Value description);

  /// For a job that was read in an earlier call. Throws unless its arrays are still open.
  void checkArraysOf(Napi::Value description) const;

  const std::shared_ptr<job::Job>& job() const { return job_; }
  const std::vector<job::Output>& outputs() const { return outputs_; }
  Effect effect() const { return effect_; }

 private:
  using Reader = job::Command (*)(JobReader&, Napi::Value);
  /// By a command's `kind`.
  static const std::map<std::string_view, Reader>& readers();

  void readUse(Napi::Value use);
  void readAdditions(Napi::Value additions);
  job::CommandList readList(Napi::Value list);

  /// These refuse an array that the job has not claimed.
  Storage& toStorage(Napi::Value handle) const;
  Shard& toShard(Napi::Value shard) const;
  job::ArrayRange toArrayRange(Napi::Value range) const;
  job::BufferName toBufferName(Napi::Value buffer) const;
  std::vector<job::Move> toMoves(Napi::Value list) const;
  job::Launch toLaunch(Napi::Value launch) const;
  algorithms::Run toRun(Napi::Value run) const;

  std::shared_ptr<job::Job> job_ = std::make_shared<job::Job>();
  std::vector<u64> arrayIds_;
  std::vector<job::Output> outputs_;
  std::shared_ptr<const algorithms::Additions> additions_;
  Effect effect_ = Effect::OwnThread;
  /// That of the list being read.
  Card* card_ = nullptr;
};

}  // namespace vma::addon

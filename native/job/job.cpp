#include "job/job.h"

#include "device/trace.h"

namespace vma::job {
namespace {

void runList(Job& job, const CommandList& list, Workbench& bench, const Operation& operation) {
  const trace::Unrecorded unrecorded(job.isSelfTest);
  job.scratch.take();
  Context context{*list.card, bench, job.scratch, operation};
  for (const Command& command : list.commands) {
    context.stopIfFailed();
    command(context);
    if (context.isDone) return;
  }
}

}  // namespace

Buffer& Context::bufferOn(const Card& owner, BufferName name, Range bytes) const {
  Buffer* found = nullptr;
  if (name.shard == nullptr) {
    found = scratch.find(owner, name.number);
    const bool isReport = report.memory != nullptr && report.scratchNumber == name.number;
    if (found != nullptr && isReport) found = report.memory;
  } else if (&name.shard->card() == &owner && name.number < name.shard->slabs().buffers.size()) {
    found = name.shard->slabs().buffers[name.number];
  }
  require(found != nullptr, "a buffer on the command's card");
  require(bytes.begin <= bytes.end && bytes.end <= found->size(), "bytes within the buffer");
  return *found;
}

void Context::stopIfFailed() const {
  if (operation.hasFailed()) throw Error(Code::Closed, "The job has ended early");
}

OperationPtr submit(const std::shared_ptr<Job>& job) {
  require(!job->isUnderWay, "a job that has ended");
  auto operation = std::make_shared<Operation>();
  for (const Stage& stage : job->stages) {
    operation->addStage();
    for (const CommandList& list : stage) {
      list.card->open();
      operation->addTask(
          {&list.card->compute(), [job, &list, &self = *operation](Workbench& bench) {
             runList(*job, list, bench, self);
           }});
    }
  }
  // After a failure nothing is kept: a buffer may be one that the driver could not back.
  operation->onSettle([job](const std::optional<Error>& failure) {
    job->scratch.release(failure ? Scratch::Reuse::No : Scratch::Reuse::Yes);
    job->isUnderWay = false;
  });

  if (job->indices) {
    require(job->uses.size() == 1, "one array for the indices");
    job->uses[0].array->submit(operation, *job->indices, job->uses[0].access);
  } else {
    PagedArray::submit(operation, job->uses);
  }
  job->isUnderWay = true;
  return operation;
}

}  // namespace vma::job

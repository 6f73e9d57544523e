// Compiling programs, and running jobs.
#include <thread>

#include "addon/exports.h"
#include "addon/job_reader.h"
#include "engine/card_registry.h"

namespace vma::addon {
namespace {

/// Whether short calls have lately come, and go on coming.
bool isServing(Card& card) {
  using namespace std::chrono;
  const auto lastUse = [&] { return std::max(card.lookup().lastUse(), card.store().lastUse()); };
  const auto now = steady_clock::now();
  if (now - lastUse() > milliseconds(10)) return false;
  std::this_thread::sleep_for(milliseconds(5));
  return lastUse() > now;
}

/// A rehearsal makes the build take three times as long, and so is only for a card that is serving.
void spareLookups(Card& card, const std::string& source, Optimizer optimizer) {
  if (!isServing(card)) return;
  try {
    const std::array demands{Demand{&card, Device::kRehearsalBytes}};
    const Admission admission(demands, "A rehearsal", Priority::Borrowing);
    card.device()->rehearseCompile(source, optimizer);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the build itself reports what matters.
  }
}

/// (cardId, source, optimizes, callback) → ticket. The result is a program and its limits.
Napi::Value compile(const Call& call) {
  Card& card = CardRegistry::instance().find(toText(call[0]));
  const Optimizer optimizer = toFlag(call[2]) ? Optimizer::On : Optimizer::Off;
  const auto built = std::make_shared<ProgramHandle>(ProgramHandle{&card, nullptr});
  const auto operation = std::make_shared<Operation>();
  card.open();
  operation->addTask({&card.compiler(), [built, optimizer, source = toText(call[1])](Workbench&) {
                        spareLookups(*built->card, source, optimizer);
                        built->program = built->card->device()->compile(source, optimizer);
                      }});
  return runOrStart(operation, Effect::OwnThread, call[3], {}, [built](Napi::Env env) {
    const KernelLimits limits = built->program->limits();
    auto result = Napi::Object::New(env);
    result.Set("handle", wrap(env, std::make_unique<ProgramHandle>(*built)));
    result.Set("maxGroupSize", fromCount(env, limits.groupSize));
    result.Set("localBytes", fromCount(env, limits.localBytes));
    return result;
  });
}

Napi::Value presentOutputs(Napi::Env env, const std::vector<job::Output>& outputs) {
  auto list = Napi::Array::New(env);
  for (const job::Output& output : outputs) {
    const auto bytes = Napi::Uint8Array::New(env, output->size());
    std::ranges::copy(*output, toBytes(bytes).begin());
    *output = job::Output::element_type();  // A job that is kept would hold on to the memory.
    list.Set(list.Length(), bytes);
  }
  return list;
}

/// (description) → a handle, which spares `runJob` the reading
Napi::Value prepareJob(const Call& call) {
  return wrap(call.Env(), std::make_unique<JobReader>(call[0]));
}

Napi::Value submitJob(const JobReader& reader, Napi::Value description, Napi::Value callback) {
  return runOrStart(
      job::submit(reader.job()), reader.effect(), callback, {description},
      [outputs = reader.outputs()](Napi::Env env) { return presentOutputs(env, outputs); });
}

/// (description, prepared?, callback?) → a ticket, or without a callback the job's outputs.
Napi::Value runJob(const Call& call) {
  if (call[1].IsUndefined()) return submitJob(JobReader(call[0]), call[0], call[2]);
  const JobReader& prepared = unwrap<JobReader>(call[1]);
  prepared.checkArraysOf(call[0]);
  return submitJob(prepared, call[0], call[2]);
}

}  // namespace

void registerJobs(Napi::Object exports) {
  exportFunction(exports, "compile", compile);
  exportFunction(exports, "prepareJob", prepareJob);
  exportFunction(exports, "runJob", runJob);
}

}  // namespace vma::addon

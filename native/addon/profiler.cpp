#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <map>

#include "addon/call.h"
#include "addon/exports.h"
#include "device/trace.h"
#include "engine/card_registry.h"

namespace vma::addon {
namespace {

using Entries = std::vector<const trace::Log::Entry*>;

/// It records until it is stopped or collected, or its thread ends.
struct Session {
  static constexpr napi_type_tag kTag{0x766d612d7265636f, 0x7264b3571f0e9ac4};

  explicit Session(u64 mostCommands) : recording(mostCommands) {}
  trace::Recording recording;
};

std::int64_t difference(u64 later, u64 earlier) {
  return static_cast<std::int64_t>(later - earlier);
}

/// What turns a device's time into the host's. The driver queues each command a little after the
/// host noted the time, so the largest difference is the nearest to the truth.
u64 clockOffset(const Entries& entries) {
  std::int64_t offset = std::numeric_limits<std::int64_t>::min();
  for (const auto* entry : entries) {
    offset = std::max(offset, difference(entry->command.issued, entry->command.queued));
  }
  return static_cast<u64>(offset);
}

/// Rows of numbers, as `NativeCardLog` in lib/native.ts describes them.
Napi::Value toRows(Napi::Env env, const Entries& entries, u64 hostOrigin) {
  constexpr u64 kColumns = 7;
  const u64 origin = hostOrigin - clockOffset(entries);
  const auto micros = [&](u64 time) { return static_cast<double>(difference(time, origin)) / 1e3; };

  auto rows = Napi::Float64Array::New(env, entries.size() * kColumns);
  double* next = rows.Data();
  for (const auto* entry : entries) {
    const trace::Command& command = entry->command;
    const std::array<double, kColumns> row{
        static_cast<double>(command.engine),
        micros(command.start),
        micros(command.end),
        static_cast<double>(command.bytes),
        static_cast<double>(entry->kernel),
        static_cast<double>(command.grid.groups),
        static_cast<double>(command.grid.groupSize),
    };
    next = std::copy(row.begin(), row.end(), next);
  }
  return rows;
}

Napi::Value describeCards(Napi::Env env, const trace::Log& log) {
  std::map<const DeviceInfo*, Entries> byDevice;
  for (const trace::Log::Entry& entry : log.entries) {
    byDevice[entry.command.device].push_back(&entry);
  }
  auto list = Napi::Array::New(env);
  for (const Card* card : CardRegistry::instance().list()) {
    auto entry = Napi::Object::New(env);
    entry.Set("id", card->id());
    entry.Set("computeUnits", card->info().computeUnits);
    entry.Set("commands", toRows(env, byDevice[&card->info()], log.time.begin));
    list.Set(list.Length(), entry);
  }
  return list;
}

Napi::Value describeCode(Napi::Env env, const trace::CodeReport& report) {
  auto code = Napi::Object::New(env);
  code.Set("architecture", report.architecture);
  code.Set("ptx", report.ptx);
  code.Set("resources", report.resources);
  return code;
}

Napi::Value describeKernels(Napi::Env env, const trace::Log& log) {
  std::map<const trace::CompiledCode*, Napi::Value> codes;
  auto list = Napi::Array::New(env);
  for (const trace::Kernel& kernel : log.kernels) {
    Napi::Value& code = codes[kernel.code.get()];
    if (code.IsEmpty()) code = describeCode(env, kernel.code->report());
    auto entry = Napi::Object::New(env);
    entry.Set("name", kernel.name);
    entry.Set("code", code);
    list.Set(list.Length(), entry);
  }
  return list;
}

Napi::Value startRecording(const Call& call) {
  return wrap(call.Env(), std::make_unique<Session>(toCount(call[0])));
}

Napi::Value stopRecording(const Call& call) {
  const Napi::Env env = call.Env();
  const trace::Log log = unwrap<Session>(call[0]).recording.stop();
  auto result = Napi::Object::New(env);
  result.Set("wallMicros", static_cast<double>(log.time.size()) / 1e3);
  result.Set("full", log.full);
  result.Set("cards", describeCards(env, log));
  result.Set("kernels", describeKernels(env, log));
  return result;
}

Napi::Value dropRecording(const Call& call) {
  unwrap<Session>(call[0]).recording.stop();
  return call.Env().Undefined();
}

}  // namespace

void registerProfiler(Napi::Object exports) {
  exportFunction(exports, "startRecording", startRecording);
  exportFunction(exports, "stopRecording", stopRecording);
  exportFunction(exports, "dropRecording", dropRecording);
}

}  // namespace vma::addon

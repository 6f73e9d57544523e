#pragma once

#include <napi.h>

#include <memory>
#include <span>
#include <unordered_set>

#include "addon/completions.h"

namespace vma::addon {

class Attachment;

/// What the addon keeps for one JavaScript thread, and the clean-up when that thread ends.
class Environment : Immovable {
 public:
  static void install(Napi::Env env);
  /// Shared, because Node runs finalizers in no fixed order at a thread's end.
  static const std::shared_ptr<Environment>& of(Napi::Env env);

  explicit Environment(Napi::Env env);

  Completions& completions() { return completions_; }
  /// This thread's number in the frames' lock words.
  u32 owner() const { return owner_; }

  /// This thread's accesses that came to native code, on all arrays.
  struct Lookups {
    u64 hits = 0;
    u64 misses = 0;
  } lookups;

  /// Errors are made in JavaScript, so that they belong to the caller's realm.
  void setErrorFactory(Napi::Function factory) { errorFactory_ = Napi::Persistent(factory); }
  /// Null if the thread is being terminated.
  napi_value makeError(const Error& error);
  void raise(const Error& error);

  void add(Attachment& attachment) { attachments_.insert(&attachment); }
  void remove(Attachment& attachment) { attachments_.erase(&attachment); }
  /// For `MemoryPressure`.
  void changePressure(std::int64_t bytes);
  /// For the thread's exit: waits for all the work that it has set going, write-behind included.
  /// What nobody can see any more is cancelled.
  void drain(bool mayArraysStillBeUsed);

 private:
  void cleanUp();

  Napi::Env env_;
  const u32 owner_;
  Completions completions_;
  Napi::FunctionReference errorFactory_;
  std::unordered_set<Attachment*> attachments_;
  std::int64_t pressure_ = 0;
  std::int64_t toldPressure_ = 0;
};

/// Tells the garbage collector of memory that it can't see, while this lives.
class MemoryPressure : Immovable {
 public:
  MemoryPressure(Napi::Env env, u64 bytes);
  ~MemoryPressure() { environment_->changePressure(-bytes_); }

 private:
  const std::shared_ptr<Environment> environment_;
  const std::int64_t bytes_;
};

/// Calls JavaScript, and returns null where that throws, leaving the exception pending. The C++
/// wrapper would abort the process if the thread were terminated during the call.
napi_value callQuietly(const Napi::FunctionReference& function,
                       std::span<const napi_value> arguments);

/// Exports the functions that concern a whole thread.
void registerEnvironment(Napi::Object exports);

}  // namespace vma::addon

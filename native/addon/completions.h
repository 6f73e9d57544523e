#pragma once

#include <napi.h>

#include <map>
#include <optional>

#include "addon/call.h"

namespace vma::addon {

class Environment;

/// Brings the ends of one thread's async operations back to its event loop, which it keeps alive
/// for exactly as long as any is pending. Only that thread calls its methods.
class Completions : Immovable {
 public:
  Completions(Napi::Env env, Environment& environment);

  /// Call it before the operation starts. Returns the ticket.
  u64 add(const OperationPtr& operation, Effect effect, Napi::Value callback,
          const std::vector<Napi::Value>& keep, MakeResult makeResult);
  /// Ends the operation as soon as it can. An old ticket is ignored, here and below.
  void cancel(u64 ticket);
  /// Waits for the operation and calls its callback now, without the event loop.
  void finish(u64 ticket);
  /// Waits a few microseconds for an operation to end, and if one does, calls its callback. That is
  /// quicker than being told through the event loop.
  void poll();
  /// Cancels the operations whose effect no other thread can see.
  void cancelUnseen();
  /// Waits for all, and calls no callback.
  void waitForAll();
  /// For a thread that will run no more JavaScript.
  void abandon();

 private:
  static constexpr u64 kNotPolling = 0;
  static constexpr u64 kPolling = ~u64{0};

  struct Pending {
    OperationPtr operation;
    Effect effect;
    Napi::FunctionReference callback;
    std::vector<Napi::Reference<Napi::Value>> keep;
    MakeResult makeResult;
  };

  /// On the thread that has ended the operation.
  void noteEnd(u64 ticket);
  static void deliver(napi_env env, napi_value unused, void* self, void* ticket);

  Napi::Env env_;
  Environment& environment_;
  /// Node destroys it with the thread.
  napi_threadsafe_function signal_ = nullptr;
  std::map<u64, Pending> pending_;
  u64 nextTicket_ = 1;
  /// `kPolling` while this thread polls, until an operation that ends puts its ticket here.
  std::atomic<u64> polled_ = kNotPolling;
};

}  // namespace vma::addon
